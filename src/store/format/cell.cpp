#include "store/format/cell.h"

#include <algorithm>

namespace fabscope::store {
namespace {

Cell cell_after(const Cell& last, const Reading& reading, bool restarted) {
  if ((reading.flags & Cell::kPresent) == 0) return {};
  Cell cell{reading.total, 0, reading.flags};
  const bool is_blind = cell.has(Cell::kSaturated) && cell.total == last.total;
  if (!last.has(Cell::kPresent | Cell::kHeld) || (is_blind && !restarted)) return cell;
  const bool was_cleared = restarted || cell.total < last.total;
  cell.delta = was_cleared ? cell.total : cell.total - last.total;
  cell.flags |= was_cleared ? Cell::kHasDelta | Cell::kReset : Cell::kHasDelta;
  return cell;
}

std::uint64_t ticks_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

}  // namespace

std::optional<Duration> span_of(std::span<const Cell> port, Duration sweep_span) {
  const Cell& own = port[kPortColumn];
  const Duration span(static_cast<std::int64_t>(ticks_of(sweep_span) + own.delta));
  return own.has(Cell::kHasDelta) && span > Duration::zero() ? std::optional(span) : std::nullopt;
}

Duration unread_time_before(std::span<const Cell> port, Duration clock_before) {
  const Cell& own = port[kPortColumn];
  const std::uint64_t ticks = own.has(Cell::kHeld) ? ticks_of(clock_before) - own.total : own.delta;
  return std::max(Duration(static_cast<std::int64_t>(ticks)), Duration::zero());
}

void advance(std::span<Cell> port, std::span<const Reading> readings, const Step& step) {
  Cell& own = port[kPortColumn];
  if (std::ranges::none_of(readings.subspan(1), &Reading::flags)) {
    if (own.has(Cell::kPresent)) own.total = ticks_of(step.clock_before);
    for (Cell& cell : port) {
      // What a port shows after a restart that it slept through cannot be compared with what it held.
      const bool holds = cell.has(Cell::kPresent | Cell::kHeld) && !step.restarted;
      cell = holds ? Cell{cell.total, 0, Cell::kHeld} : Cell{};
    }
    return;
  }
  const std::uint64_t missed = own.has(Cell::kHeld) ? ticks_of(step.clock_before) - own.total : 0;
  own = {0, missed, own.flags == 0 ? Cell::kPresent : std::uint8_t{Cell::kPresent | Cell::kHasDelta}};
  for (std::size_t column = 1; column < port.size(); ++column)
    port[column] = cell_after(port[column], readings[column], step.restarted);
}

void merge_into(std::span<Cell> merged, std::span<const Cell> port, Duration sweep_span) {
  if (!port[kPortColumn].has(Cell::kHasDelta)) merged[kPortColumn].delta -= ticks_of(sweep_span);
  for (std::size_t column = 0; column < port.size(); ++column) {
    const Cell& cell = port[column];
    if (!cell.has(Cell::kPresent)) continue;
    Cell& sum = merged[column];
    sum = {cell.total, sum.delta + cell.delta, static_cast<std::uint8_t>(sum.flags | cell.flags)};
  }
}

}  // namespace fabscope::store
