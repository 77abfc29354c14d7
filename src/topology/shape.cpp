#include "topology/shape.h"

#include <algorithm>
#include <utility>

namespace fabscope::topology {

using model::NodeIndex;

SwitchGraph::SwitchGraph(const model::Fabric& fabric) : first_edge_{0} {
  for (const model::Node& node : fabric.nodes) {
    for (unsigned number = 1; node.is_switch() && number <= node.port_count(); ++number) {
      const auto& peer = node.ports[number].peer;
      if (peer && fabric.nodes[peer->node].is_switch()) edges_.push_back({number, peer->node});
    }
    first_edge_.push_back(edges_.size());
  }
}

void SwitchGraph::search(std::vector<Reached> front, const std::function<void(const Reached&)>& take) const {
  std::vector<std::uint64_t> seen(first_edge_.size());
  std::vector<std::uint64_t> arriving(first_edge_.size());
  for (const Reached& start : front) seen[start.node] |= start.starts;
  for (std::vector<Reached> next; !front.empty(); front.swap(next)) {
    next.clear();
    for (const Reached& reached : front) {
      take(reached);
      for (const Edge edge : edges(reached.node)) {
        const std::uint64_t first_arrivals = reached.starts & ~seen[edge.neighbour];
        if (first_arrivals == 0) continue;
        if (arriving[edge.neighbour] == 0)
          next.push_back({edge.neighbour, reached.distance + 1, reached.first_start});
        arriving[edge.neighbour] |= first_arrivals;
        seen[edge.neighbour] |= first_arrivals;
      }
    }
    for (Reached& reached : next) reached.starts = std::exchange(arriving[reached.node], 0);
  }
}

std::vector<unsigned> SwitchGraph::distances(std::span<const NodeIndex> starts) const {
  std::vector<Reached> front;
  for (const NodeIndex start : starts) front.push_back({.node = start, .starts = 1});
  std::vector<unsigned> distance(first_edge_.size() - 1, kUnreached);
  search(std::move(front), [&](const Reached& reached) { distance[reached.node] = reached.distance; });
  return distance;
}

void measure_from_each(const model::Fabric& fabric, std::span<const NodeIndex> starts,
                       const std::function<void(const Reached&)>& take) {
  constexpr std::size_t kAtOnce = 64;
  const SwitchGraph graph(fabric);
  for (std::size_t first = 0; first < starts.size(); first += kAtOnce) {
    std::vector<Reached> front;
    for (std::size_t bit = 0; bit < std::min(kAtOnce, starts.size() - first); ++bit)
      front.push_back({starts[first + bit], 0, first, std::uint64_t{1} << bit});
    graph.search(std::move(front), take);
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
  std::vector<unsigned> tier = SwitchGraph(fabric).distances(leaves);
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
