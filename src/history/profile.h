// The rises of a range, part by part, so that its worst stretch can be found.
#pragma once

#include "history/ranking.h"

namespace fabscope::history {

/// Of those columns, in at most `most_parts` parts.
evidence::RangeProfile read_profile(Reader& reader, std::span<const SweepEntry> sweeps,
                                    std::span<const PortEntry> ports, const ColumnSet& columns,
                                    std::size_t most_parts);

}  // namespace fabscope::history
