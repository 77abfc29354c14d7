// The ends of a range seldom fall on a sweep. Counters are known only by whole sweeps, but events and
// snapshots keep their own times when sweeps are merged.
#pragma once

#include "store/format/event_table.h"
#include "store/read/reader.h"

namespace fabscope::store {

/// Every sweep whose span overlaps the range. For a moment, the sweeps up to it, and a merged one around it.
Result<std::vector<SweepEntry>> sweeps_to_judge(Reader& reader, const Range& range);

/// What is known of the range's first sweep as it was before merging: its time, and an id that has its
/// snapshot. `interval` is the one between sweeps before merging.
SweepEntry start_within(const SweepEntry& first, Duration interval, const Range& range,
                        std::span<const StoredEvent> events);

/// Removes the events of a merged `last` that came after the range, and gives an id that has the snapshot at
/// its end.
SweepId cut_events_at_end(const SweepEntry& last, Duration interval, const Range& range,
                          std::vector<StoredEvent>& events);

/// A merged sweep shows only how long its gap was; a restart of the recorder in it shows where. Moves such
/// gaps there, and gives the times of the sweeps that cover all of `gaps`.
std::vector<Time> place_gaps(std::span<const SweepEntry> sweeps, std::span<const StoredEvent> events,
                             std::span<model::Gap> gaps);

/// Notes the first and the last of `sweeps` in `history`, if they reach far beyond the range.
void note_straddling(std::span<const SweepEntry> sweeps, const Range& range, model::History& history);

}  // namespace fabscope::store
