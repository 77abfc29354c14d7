#include "store/read/comparison.h"

#include "store/read/cursor.h"

namespace fabscope::store {

Comparison::Comparison(Reader& reader, std::span<const SweepEntry> sweeps, std::vector<Group> groups)
    : columns_(reader.columns.size()), length_(length_of(sweeps)), groups_(std::move(groups)) {
  cells_.reserve(groups_.size() * kGroupPorts * columns_);
  for (const Group group : groups_) {
    Cursor cursor(reader.database, group, columns_, reader.damage);
    cursor.move_to(sweeps.back());
    cells_.insert(cells_.end(), cursor.cells().begin(), cursor.cells().end());
  }
  const auto add = [&](const Slice& slice) {
    const std::size_t start = start_of(slice.group);
    for (const Block::Track& track : slice.block.tracks())
      cells_[start + (track.port * columns_) + track.column].delta += slice.sum(track);
  };
  reader.scan(sweeps.first(sweeps.size() - 1), Reader::Need::sums, add, &groups_);
}

std::size_t Comparison::start_of(Group group) const {
  const auto index = static_cast<std::size_t>(std::ranges::lower_bound(groups_, group) - groups_.begin());
  return index * kGroupPorts * columns_;
}

std::span<const Cell> Comparison::at(std::optional<Slot> slot) const {
  if (!slot) return {};
  const std::span<const Cell> cells =
      std::span(cells_).subspan(start_of(group_of(*slot)) + ((*slot % kGroupPorts) * columns_), columns_);
  return cells[kPortColumn].has(Cell::kPresent) ? cells : std::span<const Cell>();
}

std::size_t Comparison::ports_with_delta(std::size_t column) const {
  std::size_t count = 0;
  for (std::size_t index = column; index < cells_.size(); index += columns_)
    count += cells_[index].delta != 0 ? 1U : 0U;
  return count;
}

}  // namespace fabscope::store
