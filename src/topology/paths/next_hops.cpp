#include "topology/paths/next_hops.h"

namespace fabscope::topology {

using model::NodeIndex;
using model::PortRef;

std::optional<NodeIndex> switch_at(const model::Fabric& fabric, PortRef port) {
  if (fabric.nodes[port.node].is_switch()) return port.node;
  const auto& peer = fabric[port].peer;
  return peer && fabric.nodes[peer->node].is_switch() ? std::optional(peer->node) : std::nullopt;
}

std::span<const PortRef> ShortestPaths::next_hops(NodeIndex at, const Destination& to) {
  const std::optional<NodeIndex> last = switch_at(fabric_, to.port);
  if (!last) return {};
  if (last != last_switch_) distances_ = graph_.distances({&*last, 1});
  last_switch_ = last;
  exits_.clear();
  if (const auto& peer = fabric_[to.port].peer; at == *last && peer) exits_.push_back(*peer);
  for (const SwitchGraph::Edge edge : graph_.edges(at)) {
    if (distances_[edge.neighbour] < distances_[at]) exits_.push_back({at, edge.port});
  }
  return exits_;
}

}  // namespace fabscope::topology
