#include "fuzz/store_targets.h"

#include <fstream>

#include "diagnose/diagnose.h"
#include "fuzz/promise.h"
#include "history/events.h"
#include "history/ranking.h"
#include "history/recall.h"
#include "history/scene_table.h"
#include "history/writer.h"
#include "monitor/metrics_server.h"
#include "report/recording/metrics.h"
#include "report/text.h"
#include "support/scratch_file.h"

namespace fabscope::fuzz {
namespace {

constexpr std::size_t kChangeBytes = 12;

std::vector<history::Cell> cells_of(history::Block block) {
  std::vector<history::Cell> entry(history::kGroupPorts * block.columns());
  std::vector<history::Cell> all;
  for (std::size_t index = 0; index < block.entries(); ++index) {
    block.apply(index, entry, block.columns());
    all.insert(all.end(), entry.begin(), entry.end());
  }
  return all;
}

void change_store(const std::string& path, Bytes change) {
  constexpr auto kValues = std::to_array<std::pair<const char*, const char*>>(
      {{"sweeps", "id"},    {"sweeps", "time"},      {"sweeps", "span"},       {"sweeps", "clock"},
       {"sweeps", "ports"}, {"sweeps", "is_merged"}, {"ports", "id"},          {"ports", "guid"},
       {"ports", "number"}, {"ports", "peer"},       {"ports", "name"},        {"ports", "bits_per_second"},
       {"counters", "id"},  {"counters", "name"},    {"counters", "is_error"}, {"events", "sweep"},
       {"events", "time"},  {"events", "guid"},      {"events", "number"},     {"scenes", "sweep"},
       {"recent", "id"},    {"recent", "heads"},     {"sealed", "id"},         {"sealed", "data"},
       {"merged", "id"},    {"merged", "heads"}});
  const auto place = load<std::uint16_t>(&change[1], std::endian::little);
  const auto value =
      static_cast<std::int64_t>(load<std::uint64_t>(&change[4], std::endian::little)) >> (change[3] % 64);
  if (change[0] >= 8 * kValues.size()) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp((place * 16) + (change[3] % 16)).put(static_cast<char>(change[4]));
    return;
  }
  Result<history::Database> database = history::Database::open(path, history::Database::Access::write);
  if (!database) return;
  const auto [table, column] = kValues.at(change[0] % kValues.size());
  database->run_script("PRAGMA synchronous = OFF");
  database->run(fmt::format("UPDATE OR REPLACE {0} SET {1} = ? WHERE rowid = "
                            "(SELECT rowid FROM {0} LIMIT 1 OFFSET ? % (SELECT count(*) FROM {0}))",
                            table, column),
                value, place);
}

/// Gives the scene, if it could be had.
std::optional<history::Scene> read_all_of(history::Reader& reader, const history::Range& range) {
  const auto sweeps = reader.sweeps({});
  if (!sweeps) return std::nullopt;
  rank(reader, *sweeps, nullptr, "errors", 3);
  rank(reader, *sweeps, nullptr, history::kUtilisation, 3);
  read_timelines(reader, *sweeps, 0, 10);
  if (const auto ports = choose_ports(reader, {.number = 5})) {
    read_series(reader, *sweeps, *ports, {counters_of(reader), evidence::Measure::rates, true},
                [](const evidence::SeriesRow& row) { promise(row.ends.size() == 2, "a link has two ends"); });
  }
  Result<history::Recollection> found = recall(reader, {"store", range, 5s});
  if (!found) return std::nullopt;
  evidence::Evidence evidence;
  if (const auto* fabric = std::get_if<evidence::Fabric>(&found->scene)) evidence.fabric = *fabric;
  evidence.baseline = std::move(found->baseline);
  evidence.histories.push_back(std::move(found->history));
  stays_text(report::verdict_text(diagnose::diagnose(evidence), {}));
  return std::move(found->scene);
}

}  // namespace

void store_block(Bytes input) {
  constexpr std::size_t kMostCellsWorthTheTime = 500;
  Result<history::Block> block = history::Block::unpack(input);
  if (!block || block->entries() * block->columns() > kMostCellsWorthTheTime) return;
  history::Blob data(block->data_size());
  for (std::size_t index = 0; index < data.size(); ++index) data[index] = input[index % input.size()];
  promise(block->attach(data).has_value(), "data of the stated size fits");

  const std::vector<history::Cell> cells = cells_of(*block);
  const history::PackedBlock packed = pack(cells, block->columns(), {});
  Result<history::Block> again = history::Block::unpack(packed.heads);
  promise(again && again->attach(packed.data) && cells_of(*again) == cells, "any cells survive packing");
}

void store_scene(Bytes input) {
  if (const auto address = monitor::ListenAddress::parse(as_text(input)))
    promise(!address->host.empty(), "an address has a host");
  const Result<history::Scene> scene = history::parse_scene(as_text(input), "store");
  if (!scene) return;
  promise(history::changes_between(*scene, *scene).empty(), "a scene does not differ from itself");
  const history::Image image = history::image_of(*scene);
  promise(image.readings.size() == image.counters.size() * history::ports_of(*scene).size(),
          "an image is rectangular");
  TextBuffer page;
  std::visit([&](const auto& seen) { report::append_metrics(page, seen); }, *scene);
  stays_text(page.view());
}

void store_file(Bytes input) {
  constexpr std::size_t kMostChanges = 8;
  const test::ScratchFile file;
  std::filesystem::copy_file(FABSCOPE_RELEASED_FILES "/version-1-fabric.db", file.path());
  for (std::size_t index = 0; index < std::min(input.size() / kChangeBytes, kMostChanges); ++index)
    change_store(file.path(), input.subspan(index * kChangeBytes, kChangeBytes));

  std::optional<history::Scene> scene;
  const history::Range range{.since = input.size() % 2 == 1 ? std::optional(Time()) : std::nullopt};
  if (Result<history::Reader> reader = history::Reader::open({file.path()}))
    scene = read_all_of(*reader, range);
  promise(scene || input.size() >= kChangeBytes, "the unchanged store reads");
  if (!scene) return;
  if (const auto writer = history::Writer::open({file.path()}, "fabric", {.keep = 1h}))
    std::ignore = (*writer)->append(*scene, true, {Time(24h * 21'000), 1s, "another"});
}

}  // namespace fabscope::fuzz
