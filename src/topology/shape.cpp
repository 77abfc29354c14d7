#include "topology/shape.h"

#include <algorithm>

namespace fabscope::topology {

using evidence::NodeIndex;

std::vector<unsigned> distances(const evidence::Fabric& fabric, std::span<const NodeIndex> starts) {
  std::vector<unsigned> distance(fabric.nodes.size(), kUnreached);
  std::vector<NodeIndex> queue(starts.begin(), starts.end());
  for (const NodeIndex start : starts) distance[start] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const evidence::Port& port : fabric.nodes[queue[next]].ports) {
      if (!port.peer || distance[port.peer->node] != kUnreached) continue;
      distance[port.peer->node] = distance[queue[next]] + 1;
      if (fabric.nodes[port.peer->node].is_switch()) queue.push_back(port.peer->node);
    }
  }
  return distance;
}

std::vector<unsigned> tiers(const evidence::Fabric& fabric) {
  const auto is_adapter = [&](NodeIndex node) {
    return fabric.nodes[node].type == evidence::NodeType::adapter;
  };
  std::vector<std::ptrdiff_t> adapters;
  adapters.reserve(fabric.nodes.size());
  for (const evidence::Node& node : fabric.nodes) {
    adapters.push_back(std::ranges::count_if(node.ports, [&](const evidence::Port& port) {
      return node.is_switch() && port.peer && is_adapter(port.peer->node);
    }));
  }
  std::vector<NodeIndex> leaves;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    const auto dwarfs_it = [&](const evidence::Port& port) {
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
