// Where each node stands in the fabric.
#pragma once

#include <span>

#include "evidence/fabric.h"

namespace fabscope::topology {

inline constexpr unsigned kUnreached = UINT32_MAX;

/// For each node, the fewest cables to any of `starts`, going through switches only.
std::vector<unsigned> distances(const evidence::Fabric& fabric, std::span<const evidence::NodeIndex> starts);

/// For each node: 0 for an adapter, 1 for a switch with one, 2 for a switch above those, and so on. A switch
/// with only a stray adapter or two, such as a manager's on a spine, keeps the tier of its peers.
std::vector<unsigned> tiers(const evidence::Fabric& fabric);

}  // namespace fabscope::topology
