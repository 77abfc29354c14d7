// When each port counted errors, and when its link was down, in a form whose size does not grow with the
// sweeps.
#pragma once

#include "store/read/reader.h"
#include "store/write/events.h"

namespace fabscope::store {

/// Fills the spells, absences, resets and events of `history`, whose other members must be set. The last of
/// `sweeps` is the one that is being checked.
void read_error_intervals(Reader& reader, std::span<const SweepEntry> sweeps,
                          const std::vector<PortEntry>& ports, std::span<const StoredEvent> events,
                          model::History& history);

}  // namespace fabscope::store
