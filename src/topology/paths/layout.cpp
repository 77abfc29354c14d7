#include "topology/paths/layout.h"

#include <algorithm>
#include <bit>

#include "topology/shape.h"

namespace fabscope::topology {
namespace {

using model::NodeIndex;
using model::PortRef;

/// By node, a byte for each leaf. Empty for what is not a switch.
std::vector<std::string> distances_to_leaves(const model::Fabric& fabric, std::span<const NodeIndex> leaves) {
  std::vector<std::string> distances(fabric.nodes.size());
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (fabric.nodes[node].is_switch())
      distances[node].assign(leaves.size(), static_cast<char>(Layout::kApart));
  }
  measure_from_each(fabric, leaves, [&](const Reached& reached) {
    for (std::uint64_t rest = reached.starts; rest != 0; rest &= rest - 1)
      distances[reached.node][reached.first_start + static_cast<std::size_t>(std::countr_zero(rest))] =
          static_cast<char>(std::min(reached.distance, Layout::kApart));
  });
  return distances;
}

}  // namespace

Layout::Layout(const model::Fabric& fabric, std::span<const NodeIndex> leaves) {
  const std::vector<std::string> by_node = distances_to_leaves(fabric, leaves);
  std::unordered_map<std::string_view, std::uint32_t> known;
  std::vector<std::uint32_t> group_of(fabric.nodes.size());
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (by_node[node].empty()) continue;
    const auto [group, is_new] = known.try_emplace(by_node[node], static_cast<std::uint32_t>(groups.size()));
    if (is_new) {
      groups.emplace_back();
      distances_.push_back(by_node[node]);
    }
    group_of[node] = group->second;
    groups[group->second].push_back(node);
  }
  for (const NodeIndex leaf : leaves) leaf_groups_.push_back(group_of[leaf]);

  std::map<std::array<std::uint32_t, 2>, std::vector<PortRef>> between;
  for (const PortRef cable : fabric.cables()) {
    const NodeIndex far = fabric[cable].peer.value_or(cable).node;
    if (by_node[cable.node].empty() || by_node[far].empty() || group_of[cable.node] == group_of[far])
      continue;
    const auto [low, high] = std::minmax(group_of[cable.node], group_of[far]);
    between[{low, high}].push_back(cable);
  }
  exits_.resize(groups.size());
  for (auto& [ends, cables] : between) {
    for (const std::uint32_t side : {0U, 1U})
      exits_[ends.at(side)].push_back(static_cast<std::uint32_t>(2 * bundles.size()) + side);
    bundles.push_back({ends, std::move(cables)});
  }
}

void Layout::walk(std::uint32_t from, std::uint32_t to, std::vector<std::uint32_t>& steps) const {
  if (distance(from, to) == kApart) return;
  std::vector<std::uint32_t> reached{leaf_groups_[from]};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const unsigned left = group_distance(reached[next], to);
    for (const std::uint32_t step : exits_[reached[next]]) {
      if (group_distance(end_of(step), to) + 1 != left) continue;
      steps.push_back(step);
      if (std::ranges::count(reached, end_of(step)) == 0) reached.push_back(end_of(step));
    }
  }
}

}  // namespace fabscope::topology
