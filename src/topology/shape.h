// Where each node stands in the fabric.
#pragma once

#include <functional>
#include <span>

#include "model/fabric.h"

namespace fabscope::topology {

inline constexpr unsigned kUnreached = UINT32_MAX;

/// For each node, the fewest cables to any of `starts`, going through switches only.
std::vector<unsigned> distances(const model::Fabric& fabric, std::span<const model::NodeIndex> starts);

/// Some of the starts, which are all `distance` cables from a switch.
struct Reached {
  model::NodeIndex node = 0;
  unsigned distance = 0;
  /// Bit n stands for `starts[first_start + n]`.
  std::size_t first_start = 0;
  std::uint64_t starts = 0;
};

/// Tells each switch's distance from each of `starts` that can reach it, which are different switches.
void measure_from_each(const model::Fabric& fabric, std::span<const model::NodeIndex> starts,
                       const std::function<void(const Reached&)>& take);

/// For each node: 0 for an adapter, 1 for a switch with one, 2 for a switch above those, and so on. A switch
/// with only a stray adapter or two, such as a manager's on a spine, keeps the tier of its peers.
std::vector<unsigned> tiers(const model::Fabric& fabric);

}  // namespace fabscope::topology
