#include "topology/cut.h"

namespace fabscope::topology {
namespace {

using model::PortRef;

/// The ports of adapters on the side of the cable that `end` is on. Nothing if that side leads to the other.
std::optional<std::vector<PortRef>> adapters_behind(const model::Fabric& fabric, PortRef end) {
  const auto is_adapter = [&](PortRef port) {
    return fabric.nodes[port.node].type == model::NodeType::adapter;
  };
  if (!fabric.nodes[end.node].is_switch()) return is_adapter(end) ? std::vector{end} : std::vector<PortRef>();
  const model::NodeIndex other_side = fabric[end].peer.value_or(end).node;
  std::vector<PortRef> adapters;
  std::vector<bool> is_reached(fabric.nodes.size());
  std::vector<model::NodeIndex> switches{end.node};
  is_reached[end.node] = true;
  for (std::size_t next = 0; next < switches.size(); ++next) {
    for (PortRef port{switches[next], 1}; fabric.has(port); ++port.number) {
      const auto& peer = fabric[port].peer;
      if (!peer || port == end) continue;
      if (is_adapter(*peer)) adapters.push_back(*peer);
      if (!fabric.nodes[peer->node].is_switch()) continue;
      if (peer->node == other_side) return std::nullopt;
      if (!is_reached[peer->node]) switches.push_back(peer->node);
      is_reached[peer->node] = true;
    }
  }
  return adapters;
}

}  // namespace

std::vector<PortRef> cut_off_by(const model::Fabric& fabric, PortRef port) {
  const PortRef near = fabric.first_end(port);
  const PortRef far = fabric[near].peer.value_or(near);
  const auto one = adapters_behind(fabric, near);
  const auto other = one ? adapters_behind(fabric, far) : std::nullopt;
  if (!one || !other) return {};
  // Of two equal sides, neither is the rest.
  if (one->size() != other->size()) return one->size() < other->size() ? *one : *other;
  std::vector<PortRef> both = *one;
  both.insert(both.end(), other->begin(), other->end());
  return both;
}

bool is_connected(const model::Fabric& fabric) {
  if (fabric.nodes.empty()) return true;
  std::vector<bool> is_reached(fabric.nodes.size());
  std::vector<model::NodeIndex> reached{0};
  is_reached[0] = true;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const model::Port& port : fabric.nodes[reached[next]].ports) {
      const model::NodeIndex far = port.peer.value_or(PortRef{}).node;
      if (!is_reached[far]) reached.push_back(far);
      is_reached[far] = true;
    }
  }
  return reached.size() == fabric.nodes.size();
}

}  // namespace fabscope::topology
