#include "fuzz/store_targets.h"

#include <fstream>

#include "fuzz/promise.h"
#include "monitor/metrics_server.h"
#include "report/recording/metrics.h"
#include "report/text.h"
#include "store/format/host_json.h"
#include "store/format/snapshot_table.h"
#include "store/read/ranking.h"
#include "store/recall/recall.h"
#include "store/write/fabric_events.h"
#include "store/write/host_events.h"
#include "store/write/writer.h"
#include "support/scratch_file.h"
#include "verdict/diagnose.h"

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
  // A store lacks the tables and columns of the other version, and a change to one of those does nothing.
  constexpr auto kValues =
      std::to_array<std::pair<const char*, const char*>>({{"sweeps", "id"},
                                                          {"sweeps", "time"},
                                                          {"sweeps", "span"},
                                                          {"sweeps", "clock"},
                                                          {"sweeps", "ports"},
                                                          {"sweeps", "is_merged"},
                                                          {"ports", "id"},
                                                          {"ports", "guid"},
                                                          {"ports", "number"},
                                                          {"ports", "peer"},
                                                          {"ports", "name"},
                                                          {"ports", "bits_per_second"},
                                                          {"counters", "id"},
                                                          {"counters", "name"},
                                                          {"counters", "is_error"},
                                                          {"events", "sweep"},
                                                          {"events", "time"},
                                                          {"events", "guid"},
                                                          {"events", "number"},
                                                          {"scenes", "sweep"},
                                                          {"recent", "id"},
                                                          {"recent", "heads"},
                                                          {"sealed", "id"},
                                                          {"sealed", "data"},
                                                          {"merged", "id"},
                                                          {"merged", "heads"},
                                                          {"ports", "host_id"},
                                                          {"ports", "device"},
                                                          {"ports", "label"},
                                                          {"events", "host_id"},
                                                          {"events", "port_name"},
                                                          {"hosts", "id"},
                                                          {"hosts", "name"},
                                                          {"host_states", "host_id"},
                                                          {"host_states", "sweep"},
                                                          {"host_states", "state"},
                                                          {"host_snapshots", "host_id"},
                                                          {"host_snapshots", "sweep"},
                                                          {"fabric_snapshots", "sweep"}});
  const auto place = load<std::uint16_t>(&change[1], std::endian::little);
  const auto value =
      static_cast<std::int64_t>(load<std::uint64_t>(&change[4], std::endian::little)) >> (change[3] % 64);
  if (change[0] >= 5 * kValues.size()) {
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

/// Gives what the last sweep saw, if that could be had.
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
  Result<std::vector<store::HistoryWindow>> found = recall(reader, {"store", range, 5s});
  if (!found) return std::nullopt;
  model::Evidence evidence;
  for (store::HistoryWindow& window : *found) {
    window.move_into(evidence);
    if (auto* fabric = std::get_if<model::Fabric>(&window.snapshot)) evidence.fabric = std::move(*fabric);
    evidence.baseline = std::move(window.baseline);
  }
  stays_text(report::verdict_text(verdict::diagnose(evidence), {}));
  if (evidence.fabric) return std::move(*evidence.fabric);
  return store::Hosts{std::move(evidence.hosts)};
}

void check_image(const store::InventorySnapshot& snapshot, std::size_t ports) {
  const store::Image image = store::image_of(snapshot);
  promise(image.readings.size() == image.counters.size() * ports, "an image is rectangular");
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
  TextBuffer page;
  if (const Result<model::Host> host = store::parse_host_json(as_text(input), "store")) {
    promise(store::host_changes(*host, *host).empty(), "a host does not differ from itself");
    promise(store::parse_host_json(store::host_json(*host), "store").has_value(),
            "a host's JSON can be read back");
    const store::Hosts hosts{{*host}, {"unreadable"}};
    check_image(hosts, store::ports_of(*host, 1).size());
    report::append_metrics(page, hosts.read, hosts.unreadable);
  } else if (const Result<model::Fabric> fabric = store::parse_fabric_snapshot(as_text(input), "store")) {
    promise(store::fabric_changes(*fabric, *fabric).empty(), "a fabric does not differ from itself");
    check_image(*fabric, store::ports_of(*fabric).size());
    report::append_metrics(page, *fabric);
  }
  stays_text(page.view());
}

void store_file(Bytes input) {
  constexpr std::size_t kMaxChanges = 8;
  const test::ScratchFile file;
  // The length of the input chooses the store, and whether the question is about a range.
  constexpr std::array kStores{"/version-1-fabric.db", "/version-1-host.db", "/version-2-fabric.db",
                               "/version-2-hosts.db"};
  std::filesystem::copy_file(
      FABSCOPE_RELEASED_FILES + std::string(kStores.at((input.size() / 2) % kStores.size())), file.path());
  for (std::size_t index = 0; index < std::min(input.size() / kChangeBytes, kMaxChanges); ++index)
    change_store(file.path(), input.subspan(index * kChangeBytes, kChangeBytes));

  std::optional<store::InventorySnapshot> snapshot;
  const store::Range range{.since = input.size() % 2 == 1 ? std::optional(Time()) : std::nullopt};
  if (Result<store::Reader> reader = store::Reader::open({file.path()}))
    snapshot = read_all_of(*reader, range);
  promise(snapshot || input.size() >= kChangeBytes, "the unchanged store reads");
  if (!snapshot) return;
  if (const auto writer = store::Writer::open({file.path()}, store::kind_of(*snapshot), {.keep = 1h}))
    std::ignore = (*writer)->append(*snapshot, true, {Time(24h * 21'000), 1s, "another"});
}

}  // namespace fabscope::fuzz
