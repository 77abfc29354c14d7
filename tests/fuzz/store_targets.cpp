#include "fuzz/store_targets.h"

#include <fstream>

#include "diagnose/diagnose.h"
#include "fuzz/promise.h"
#include "monitor/metrics_server.h"
#include "report/recording/metrics.h"
#include "report/text.h"
#include "store/format/snapshot_table.h"
#include "store/read/ranking.h"
#include "store/recall/recall.h"
#include "store/write/events.h"
#include "store/write/writer.h"
#include "support/scratch_file.h"

namespace fabscope::fuzz {
namespace {

constexpr std::size_t kChangeBytes = 12;

std::vector<store::Cell> cells_of(store::Block block) {
  std::vector<store::Cell> entry(store::kGroupPorts * block.columns());
  std::vector<store::Cell> all;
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
  Result<store::Database> database = store::Database::open(path, store::Database::Access::write);
  if (!database) return;
  const auto [table, column] = kValues.at(change[0] % kValues.size());
  database->run_script("PRAGMA synchronous = OFF");
  database->run(fmt::format("UPDATE OR REPLACE {0} SET {1} = ? WHERE rowid = "
                            "(SELECT rowid FROM {0} LIMIT 1 OFFSET ? % (SELECT count(*) FROM {0}))",
                            table, column),
                value, place);
}

/// Gives the scene, if it could be had.
std::optional<store::InventorySnapshot> read_all_of(store::Reader& reader, const store::Range& range) {
  const auto sweeps = reader.sweeps({});
  if (!sweeps) return std::nullopt;
  rank(reader, *sweeps, nullptr, "errors", 3);
  rank(reader, *sweeps, nullptr, store::kUtilisation, 3);
  read_timelines(reader, *sweeps, 0, 10);
  if (const auto ports = choose_ports(reader, {.number = 5})) {
    read_series(reader, *sweeps, *ports, {counters_of(reader), model::Measure::rates, true},
                [](const model::SeriesRow& row) { promise(row.ends.size() == 2, "a link has two ends"); });
  }
  Result<store::HistoryWindow> found = recall(reader, {"store", range, 5s});
  if (!found) return std::nullopt;
  model::Evidence evidence;
  store::HistoryWindow(*found).move_into(evidence);
  if (const auto* fabric = std::get_if<model::Fabric>(&found->snapshot)) evidence.fabric = *fabric;
  evidence.baseline = std::move(found->baseline);
  stays_text(report::verdict_text(diagnose::diagnose(evidence), {}));
  return std::move(found->snapshot);
}

}  // namespace

void store_block(Bytes input) {
  constexpr std::size_t kMaxCellsWorthTheTime = 500;
  Result<store::Block> block = store::Block::unpack(input);
  if (!block || block->entries() * block->columns() > kMaxCellsWorthTheTime) return;
  store::Blob data(block->data_size());
  for (std::size_t index = 0; index < data.size(); ++index) data[index] = input[index % input.size()];
  promise(block->attach(data).has_value(), "data of the stated size fits");

  const std::vector<store::Cell> cells = cells_of(*block);
  const store::PackedBlock packed = pack(cells, block->columns(), {});
  Result<store::Block> again = store::Block::unpack(packed.heads);
  promise(again && again->attach(packed.data) && cells_of(*again) == cells, "any cells survive packing");
}

void store_snapshot(Bytes input) {
  if (const auto address = monitor::ListenAddress::parse(as_text(input)))
    promise(!address->host.empty(), "an address has a host");
  const Result<store::InventorySnapshot> snapshot = store::parse_snapshot(as_text(input), "store");
  if (!snapshot) return;
  promise(store::changes_between(*snapshot, *snapshot).empty(), "a scene does not differ from itself");
  const store::Image image = store::image_of(*snapshot);
  promise(image.readings.size() == image.counters.size() * store::ports_of(*snapshot).size(),
          "an image is rectangular");
  TextBuffer page;
  std::visit([&](const auto& seen) { report::append_metrics(page, seen); }, *snapshot);
  stays_text(page.view());
}

void store_file(Bytes input) {
  constexpr std::size_t kMaxChanges = 8;
  const test::ScratchFile file;
  std::filesystem::copy_file(FABSCOPE_RELEASED_FILES "/version-1-fabric.db", file.path());
  for (std::size_t index = 0; index < std::min(input.size() / kChangeBytes, kMaxChanges); ++index)
    change_store(file.path(), input.subspan(index * kChangeBytes, kChangeBytes));

  std::optional<store::InventorySnapshot> snapshot;
  const store::Range range{.since = input.size() % 2 == 1 ? std::optional(Time()) : std::nullopt};
  if (Result<store::Reader> reader = store::Reader::open({file.path()}))
    snapshot = read_all_of(*reader, range);
  promise(snapshot || input.size() >= kChangeBytes, "the unchanged store reads");
  if (!snapshot) return;
  if (const auto writer = store::Writer::open({file.path()}, "fabric", {.keep = 1h}))
    std::ignore = (*writer)->append(*snapshot, true, {Time(24h * 21'000), 1s, "another"});
}

}  // namespace fabscope::fuzz
