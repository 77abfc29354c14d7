#include "topology/shape.h"

#include <algorithm>
#include <utility>

namespace fabscope::topology {

using model::NodeIndex;

std::vector<unsigned> distances(const model::Fabric& fabric, std::span<const NodeIndex> starts) {
  std::vector<unsigned> distance(fabric.nodes.size(), kUnreached);
  std::vector<NodeIndex> queue(starts.begin(), starts.end());
  for (const NodeIndex start : starts) distance[start] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const model::Port& port : fabric.nodes[queue[next]].ports) {
      if (!port.peer || distance[port.peer->node] != kUnreached) continue;
      distance[port.peer->node] = distance[queue[next]] + 1;
      if (fabric.nodes[port.peer->node].is_switch()) queue.push_back(port.peer->node);
    }
  }
  return distance;
}

/// Sixty-four searches advance together, one in each bit.
void measure_from_each(const model::Fabric& fabric, std::span<const NodeIndex> starts,
                       const std::function<void(const Reached&)>& take) {
  constexpr std::size_t kAtOnce = 64;
  std::vector<std::vector<NodeIndex>> neighbours(fabric.nodes.size());
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (!fabric.nodes[node].is_switch()) continue;
    for (const model::Port& port : fabric.nodes[node].ports) {
      if (port.peer && fabric.nodes[port.peer->node].is_switch()) neighbours[node].push_back(port.peer->node);
    }
  }
  std::vector<std::uint64_t> seen;
  std::vector<std::uint64_t> arriving(fabric.nodes.size());
  for (std::size_t first = 0; first < starts.size(); first += kAtOnce) {
    seen.assign(fabric.nodes.size(), 0);
    std::vector<NodeIndex> next;
    const auto arrive = [&](NodeIndex node, std::uint64_t from) {
      const std::uint64_t news = from & ~seen[node];
      if (news == 0) return;
      if (arriving[node] == 0) next.push_back(node);
      arriving[node] |= news;
      seen[node] |= news;
    };
    for (std::size_t bit = 0; bit < std::min(kAtOnce, starts.size() - first); ++bit)
      arrive(starts[first + bit], std::uint64_t{1} << bit);
    std::vector<Reached> front;
    for (unsigned distance = 0; !next.empty(); ++distance) {
      front.clear();
      for (const NodeIndex node : next)
        front.push_back({node, distance, first, std::exchange(arriving[node], 0)});
      next.clear();
      for (const Reached& reached : front) {
        take(reached);
        for (const NodeIndex neighbour : neighbours[reached.node]) arrive(neighbour, reached.starts);
      }
    }
  }
}

std::vector<unsigned> tiers(const model::Fabric& fabric) {
  const auto is_adapter = [&](NodeIndex node) { return fabric.nodes[node].type == model::NodeType::adapter; };
  std::vector<std::ptrdiff_t> adapters;
  adapters.reserve(fabric.nodes.size());
  for (const model::Node& node : fabric.nodes) {
    adapters.push_back(std::ranges::count_if(node.ports, [&](const model::Port& port) {
      return node.is_switch() && port.peer && is_adapter(port.peer->node);
    }));
  }
  std::vector<NodeIndex> leaves;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    const auto dwarfs_it = [&](const model::Port& port) {
      return port.peer && adapters[port.peer->node] >= 4 * adapters[node];
    };
    if (adapters[node] > 2 ||
        (adapters[node] > 0 && std::ranges::none_of(fabric.nodes[node].ports, dwarfs_it)))
      leaves.push_back(node);
  }
  std::vector<unsigned> tier = distances(fabric, leaves);
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (!fabric.nodes[node].is_switch()) {
      tier[node] = 0;
    } else {
      tier[node] = tier[node] == kUnreached ? 1 : tier[node] + 1;
    }
  }
  return tier;
}

}  // namespace fabscope::topology
