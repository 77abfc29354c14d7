// The counters of some sweeps, as two readings to compare.
#pragma once

#include "store/read/cursor.h"
#include "store/read/reader.h"

namespace fabscope::store {

/// The totals of the last sweep, with the rises of all the sweeps that are compared.
class Comparison {
 public:
  Comparison(Reader& reader, std::span<const SweepEntry> sweeps, const std::vector<PortEntry>& ports)
      : columns_(reader.columns.size()), length_(length_of(sweeps)) {
    for (Slot slot = 0; slot < ports.size(); ++slot) slots_.emplace(ports[slot].id, slot);
    for (Group group = 0; group < groups_for(ports.size()); ++group) {
      Cursor cursor(reader.database, group, columns_, reader.damage);
      cursor.move_to(sweeps.back());
      cells_.insert(cells_.end(), cursor.cells().begin(), cursor.cells().end());
    }
    reader.scan(sweeps.first(sweeps.size() - 1), Reader::Need::sums, [&](const Slice& slice) {
      for (const Block::Track& track : slice.block.tracks()) {
        if (slice.slot(track) < ports.size())
          cells_[(slice.slot(track) * columns_) + track.column].delta += slice.sum(track);
      }
    });
  }

  /// Empty for a port that the last sweep did not read.
  [[nodiscard]] std::span<const Cell> at(const model::PortId& id) const {
    const auto found = slots_.find(id);
    if (found == slots_.end()) return {};
    const std::span<const Cell> cells = std::span(cells_).subspan(found->second * columns_, columns_);
    return cells[kPortColumn].has(Cell::kPresent) ? cells : std::span<const Cell>();
  }
  [[nodiscard]] Duration length() const { return length_; }

  /// How many ports counted something in that column.
  [[nodiscard]] std::size_t ports_risen(std::size_t column) const {
    std::size_t count = 0;
    for (std::size_t index = column; index < cells_.size(); index += columns_)
      count += cells_[index].delta != 0 ? 1U : 0U;
    return count;
  }

  /// Two totals that differ by the rise, even if the counter was cleared on the way.
  static std::pair<std::uint64_t, std::uint64_t> totals(const Cell& cell) {
    const std::uint64_t last = std::max(cell.total, cell.delta);
    return {last - cell.delta, last};
  }

 private:
  std::size_t columns_;
  Duration length_;
  std::map<model::PortId, Slot> slots_;
  std::vector<Cell> cells_;
};

}  // namespace fabscope::store
