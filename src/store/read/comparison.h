// The counters of some sweeps, as two readings to compare.
#pragma once

#include "store/read/reader.h"

namespace fabscope::store {

/// The totals of the last sweep, with the deltas of all the sweeps that are compared.
class Comparison {
 public:
  /// Of the ports of those groups, which are in order.
  Comparison(Reader& reader, std::span<const SweepEntry> sweeps, std::vector<Group> groups);

  /// Empty for a port that the last sweep did not read.
  [[nodiscard]] std::span<const Cell> at(std::optional<Slot> slot) const;
  [[nodiscard]] Duration length() const { return length_; }
  /// How many ports counted something in that column.
  [[nodiscard]] std::size_t ports_with_delta(std::size_t column) const;

  /// Two totals that differ by the delta, even if the counter was cleared on the way.
  static std::pair<std::uint64_t, std::uint64_t> totals(const Cell& cell) {
    const std::uint64_t last = std::max(cell.total, cell.delta);
    return {last - cell.delta, last};
  }

 private:
  /// Where the cells of one of `groups_` begin.
  [[nodiscard]] std::size_t start_of(Group group) const;

  std::size_t columns_;
  Duration length_;
  std::vector<Group> groups_;
  std::vector<Cell> cells_;
};

}  // namespace fabscope::store
