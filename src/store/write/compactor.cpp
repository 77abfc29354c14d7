#include "store/write/compactor.h"

#include "base/text/units.h"
#include "store/read/cursor.h"

namespace fabscope::store {

std::vector<std::string> Compactor::run(const SweepEntry& newest, std::span<const Column> columns,
                                        const Retention& retention) {
  retention_ = retention;
  newest_ = newest;
  columns_ = columns;
  damage_ = {};
  const Group groups = groups_for(newest.ports);
  for (Group group = 0; group < groups; ++group) {
    if (sealed_with(group, newest.id) == newest.id) seal(group);
  }

  if (retention_.keep) drop_older_than(*retention_.keep);
  const std::vector<SweepEntry> end =
      read_sweeps(database_, first_unmerged() | (kStretch - 1), first_unmerged() | (kStretch - 1));
  if (!end.empty() && verified_age(database_, end.front(), newest) > retention_.merge_after)
    merge((groups / 256) + 1);
  discard((groups / 16) + 8);
  fit();
  if (const auto text = damage_.text()) remarks_.push_back(*text);
  return std::exchange(remarks_, {});
}

void Compactor::seal(Group group) {
  const SweepId first = first_sealed_with(group, newest_.id);
  const std::size_t size = kGroupPorts * columns_.size();
  std::vector<Cell> cells(static_cast<std::size_t>(newest_.id - first + 1) * size);
  Cursor cursor(database_, group, columns_.size(), damage_);
  for (const SweepEntry& sweep : read_sweeps(database_, first, newest_.id)) {
    if (sweep.is_merged) continue;
    cursor.move_to(sweep);
    std::ranges::copy(cursor.cells(), &cells[static_cast<std::size_t>(sweep.id - first) * size]);
  }
  write_block(database_, BlockTier::sealed, block_id(newest_.id, group), cells, columns_);
  for (SweepId sweep = first; sweep <= newest_.id; ++sweep)
    database_.run("DELETE FROM recent WHERE id = ?", block_id(sweep, group));
}

bool Compactor::merge(Group groups) {
  const SweepId first = first_unmerged();
  const SweepId last = first | (kStretch - 1);
  if (last >= newest_.id) return false;
  const std::vector<SweepEntry> sweeps = read_sweeps(database_, first, last);
  if (sweeps.empty()) return false;
  if (std::exchange(merging_, last) != last) merged_groups_ = 0;
  const Group all = groups_for(std::min(sweeps.back().ports, newest_.ports));
  for (; groups > 0 && merged_groups_ < all; --groups) merge_group(merged_groups_++, sweeps);
  if (merged_groups_ < all) return true;

  database_.run("DELETE FROM sweeps WHERE id BETWEEN ? AND ?", first, last);
  Duration span{};
  for (SweepEntry sweep : sweeps) {
    accumulate(span, sweep.span);
    if (sweep.id % kMergedSweeps != kMergedSweeps - 1) continue;
    sweep.span = std::exchange(span, {});
    sweep.is_merged = true;
    write_sweep(database_, sweep);
  }
  return true;
}

void Compactor::merge_group(Group group, std::span<const SweepEntry> sweeps) {
  const std::size_t columns = columns_.size();
  std::vector<Cell> cells((kStretch / kMergedSweeps) * kGroupPorts * columns);
  Cursor cursor(database_, group, columns, damage_);
  for (const SweepEntry& sweep : sweeps) {
    cursor.move_to(sweep);
    const auto entry = static_cast<std::size_t>((sweep.id % kStretch) / kMergedSweeps);
    for (Slot port = 0; port < kGroupPorts; ++port)
      merge_into(std::span(cells).subspan(((entry * kGroupPorts) + port) * columns, columns),
                 cursor.port(port), sweep.span);
  }
  for (Cell& cell : cells) cell.delta = cell.has(Cell::kHasDelta) ? cell.delta : 0;
  write_block(database_, BlockTier::merged, block_id(merging_, group), cells, columns_);
}

/// A few at a time, so that no sweep waits long for it.
void Compactor::drop_older_than(Duration age) {
  const std::vector<SweepEntry> oldest =
      read_sweeps(database_, first_sweep(), first_sweep() + (2 * kMergedSweeps));
  const auto kept = std::ranges::find_if(
      oldest, [&](const SweepEntry& sweep) { return verified_age(database_, sweep, newest_) <= age; });
  if (kept != oldest.begin()) drop_before(kept == oldest.end() ? oldest.back().id : kept->id);
}

void Compactor::drop_before(SweepId first) {
  forget_unverified_time_before(database_, first);
  database_.run("DELETE FROM sweeps WHERE id < ?", first);
  // The first sweep that is left may be, or become, one of several that were merged.
  const SweepId needed = first - (first % kMergedSweeps);
  database_.run("DELETE FROM events WHERE sweep < ?", needed);
  database_.run(
      "DELETE FROM fabric_snapshots WHERE sweep < (SELECT max(sweep) FROM fabric_snapshots WHERE sweep < ?)",
      needed);
  for (const char* table : {"host_snapshots", "host_states"}) {
    // CROSS JOIN has SQLite look each host up, and not read all the rows.
    database_.run(
        fmt::format("DELETE FROM {0} WHERE rowid IN (SELECT old.rowid FROM hosts CROSS JOIN {0} AS old "
                    "ON old.host_id = hosts.id AND old.sweep < "
                    "(SELECT max(sweep) FROM {0} WHERE host_id = hosts.id AND sweep < ?))",
                    table),
        needed);
  }
  if (first > merging_ - kStretch + 1) merging_ = -1;
}

void Compactor::discard(std::int64_t blocks) {
  const auto before = [&](BlockTier tier, SweepId sweep) {
    database_.run(
        fmt::format("DELETE FROM {0} WHERE id IN (SELECT id FROM {0} WHERE id < ? LIMIT ?)", table_of(tier)),
        block_id(std::max<SweepId>(sweep, 0), 0), blocks);
  };
  before(BlockTier::merged, first_sweep());
  before(BlockTier::sealed, first_unmerged());
  before(BlockTier::recent, first_unmerged() - kSealedSweeps);
}

/// Detail and merged sweeps share the room about evenly.
void Compactor::fit() {
  if (bytes_in_use(database_) > retention_.max_bytes) discard(INT64_MAX);
  for (SweepId progress = -1; bytes_in_use(database_) > retention_.max_bytes;) {
    const SweepId first = first_sweep();
    const SweepId unmerged = first_unmerged();
    if (newest_.id - first <= kSealedSweeps ||
        std::exchange(progress, first + unmerged) == first + unmerged) {
      remarks_.push_back(fmt::format("cannot be kept under {}, since the newest {} sweeps always stay",
                                     readable_bytes(static_cast<double>(retention_.max_bytes)),
                                     kSealedSweeps));
      break;
    }
    const bool is_mostly_detail = newest_.id - unmerged > (unmerged - first) / kMergedSweeps;
    const bool has_old_stretch = (unmerged | (kStretch - 1)) + kSealedSweeps <= newest_.id;
    if (!is_mostly_detail || !has_old_stretch || !merge(UINT32_MAX))
      drop_before(std::min(first + kMergedSweeps, newest_.id - kSealedSweeps));
    discard(INT64_MAX);
  }
  const auto file_bytes =
      database_.number("PRAGMA page_count").value_or(0) * database_.number("PRAGMA page_size").value_or(0);
  if (std::cmp_greater(file_bytes, retention_.max_bytes)) database_.run("PRAGMA incremental_vacuum(512)");
}

SweepId Compactor::first_sweep() { return database_.number("SELECT min(id) FROM sweeps").value_or(0); }

SweepId Compactor::first_unmerged() {
  // Merged sweeps come first, and are passed over once.
  const auto first = database_.number(
      "SELECT id FROM sweeps WHERE id >= ? AND NOT is_merged ORDER BY id LIMIT 1", unmerged_from_);
  unmerged_from_ = std::max<SweepId>(first.value_or(0) - (2 * kStretch), 0);
  return first.value_or(newest_.id);
}

}  // namespace fabscope::store
