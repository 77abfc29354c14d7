// Rows of counters, sweep by sweep.
#pragma once

#include "model/history.h"
#include "model/series.h"
#include "store/read/port_choice.h"

namespace fabscope::store {

/// The store's, which they borrow their keys from.
std::vector<model::SeriesCounter> counters_of(const Reader& reader);

/// Oldest first. A port that a sweep did not read has a row with no values there, once it has been read at
/// all. A link's ends are those that its chosen port last had. If `take` may wait, as for a pager, the
/// reader is detached first.
void read_series(Reader& reader, std::span<const SweepEntry> sweeps, const Ports& ports,
                 const model::SeriesShape& shape, const std::function<void(const model::SeriesRow&)>& take,
                 bool may_wait = false);

/// One for each counter of one port, in at most `max_points` points.
std::vector<model::Timeline> read_timelines(Reader& reader, std::span<const SweepEntry> sweeps, Slot slot,
                                            std::size_t max_points);

}  // namespace fabscope::store
