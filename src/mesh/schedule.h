// Who tests with whom, and when.
#pragma once

#include "topology/paths/paths.h"

namespace fabscope::mesh {

/// Pairs that run at the same time. No rank is the first of two.
using Round = std::vector<model::RankPair>;
using Schedule = std::vector<Round>;
using Ranks = std::span<const std::uint32_t>;

/// Each pair once, the lower rank first, and each rank once in a round: n - 1 rounds, or n if n is odd.
Schedule all_pairs(Ranks ranks);

/// All pairs within each rail, and the rails side by side.
Schedule rail_by_rail(const std::vector<std::vector<std::uint32_t>>& rails);

/// One round, in which each sends to the next.
Schedule ring(Ranks ranks);

/// In groups of up to `senders` and one more, of which each in turn hears from all the others.
Schedule incast(Ranks ranks, std::uint32_t senders);

/// Few pairs that cross each cable several times in each direction, and that cross any two cables differently
/// where some pair can. The same input gives the same schedule.
Schedule cover(const topology::Paths& paths, Ranks ranks);

/// Up to `max_rounds` rounds, in each of which no two pairs have a link in common; a pair whose path is not
/// known has a round to itself. Earlier pairs come first, and those that do not fit are left out.
Schedule apart(const topology::Paths& paths, std::span<const model::RankPair> pairs, std::size_t max_rounds);

}  // namespace fabscope::mesh
