#include "store/format/snapshot_table.h"

#include "model/naming.h"
#include "store/format/host_json.h"
#include "topology/snapshot.h"

namespace fabscope::store {
namespace {

/// Eight rails of 6,000 hosts, with their tables, take a quarter of this.
constexpr std::size_t kMaxSnapshotBytes = std::size_t{1} << 29;

template <typename Snapshot>
Result<Snapshot> snapshot_in(Database& database, Database::Query& row, const std::string& source,
                             Result<Snapshot> (*parse)(std::string_view, const std::string&)) {
  if (!row.next()) return fail("its topology is {}", database.forgive_damage() ? "damaged" : "missing");
  const Result<Blob> text = decompressed(row.blob(0), kMaxSnapshotBytes);
  Result<Snapshot> snapshot = text ? parse(as_text(*text), source) : fail(text.error());
  if (!snapshot) return fail("its topology is damaged: {}", snapshot.error().message);
  return snapshot;
}

}  // namespace

void write_fabric_snapshot(Database& database, SweepId sweep, const model::Fabric& fabric) {
  const Blob frame = compressed(as_bytes(topology::snapshot_text(fabric)), Effort::usual);
  database.run("INSERT OR REPLACE INTO fabric_snapshots VALUES (?, ?)", sweep, Bytes(frame));
}

void write_host_snapshot(Database& database, HostId host, SweepId sweep, const std::string& json) {
  const Blob frame = compressed(as_bytes(json), Effort::usual);
  database.run("INSERT OR REPLACE INTO host_snapshots VALUES (?, ?, ?)", host, sweep, Bytes(frame));
}

Result<model::Fabric> read_fabric_snapshot(Database& database, SweepId sweep, const std::string& source) {
  Database::Query row =
      database.query("SELECT text FROM fabric_snapshots WHERE sweep <= ? ORDER BY sweep DESC LIMIT 1", sweep);
  return snapshot_in(database, row, source, parse_fabric_snapshot);
}

Result<model::Host> read_host_snapshot(Database& database, HostId host, SweepId sweep,
                                       const std::string& source) {
  Database::Query row = database.query(
      "SELECT text FROM host_snapshots WHERE host_id = ? AND sweep <= ? ORDER BY sweep DESC LIMIT 1", host,
      sweep);
  return snapshot_in(database, row, source, parse_host_json);
}

Result<model::Fabric> parse_fabric_snapshot(std::string_view text, const std::string& source) {
  topology::Reading reading(source, Lines(text));
  topology::Contents contents;
  std::vector<model::Problem> problems;
  topology::read_snapshot(reading, contents);
  reading.report_to(problems);
  if (!problems.empty()) return fail(Error{problems.front().text});
  name_nodes(contents.fabrics.at(0));
  return std::move(contents.fabrics.front());
}

}  // namespace fabscope::store
