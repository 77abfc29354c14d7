// The rises of a range, part by part, so that its worst stretch can be found.
#pragma once

#include "store/read/ranking.h"

namespace fabscope::store {

/// Of those columns, in at most `max_parts` parts.
model::RangeProfile read_profile(Reader& reader, std::span<const SweepEntry> sweeps,
                                 std::span<const PortEntry> ports, const ColumnSet& columns,
                                 std::size_t max_parts);

}  // namespace fabscope::store
