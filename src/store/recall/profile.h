// The deltas of a range, part by part, so that its worst stretch can be found.
#pragma once

#include "store/read/ranking.h"
#include "store/recall/cohort.h"

namespace fabscope::store {

/// Gives each history of the cohort its profile: of those columns, in at most `max_parts` parts.
void read_profiles(Reader& reader, std::span<const SweepEntry> sweeps, const ColumnSet& columns,
                   std::size_t max_parts, Cohort& cohort);

}  // namespace fabscope::store
