#include "topology/paths/reach.h"

#include <algorithm>

#include "topology/paths/next_hops.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::NodeIndex;
using model::PortRef;

/// The switches that the ports hang on, by subnet.
std::map<unsigned, std::vector<NodeIndex>> switches_at(const Fabric& fabric, std::span<const PortRef> ports) {
  std::set<NodeIndex> switches;
  for (const PortRef port : ports) {
    if (const auto node = switch_at(fabric, port)) switches.insert(*node);
  }
  std::map<unsigned, std::vector<NodeIndex>> by_subnet;
  for (const NodeIndex node : switches) by_subnet[fabric[{node, 0}].subnet].push_back(node);
  return by_subnet;
}

}  // namespace

Reach reach_between(const Fabric& fabric, std::span<const PortRef> from, std::span<const PortRef> to,
                    bool was_rerouted) {
  Reach reach{.is_exact = !was_rerouted && fabric.has_routes() && !fabric.routes_adaptively()};
  std::vector<std::vector<bool>> crossed(fabric.nodes.size());
  const auto cross = [&](PortRef exit) {
    std::vector<bool>& ports = crossed[exit.node];
    if (ports.empty()) ports.resize(fabric.nodes[exit.node].ports.size());
    if (!ports[exit.number]) reach.ports.insert({exit, fabric[exit].peer.value_or(exit)});
    ports[exit.number] = true;
  };
  for (const std::span<const PortRef> ends : {from, to}) std::ranges::for_each(ends, cross);

  std::map<unsigned, std::vector<NodeIndex>> starts = switches_at(fabric, from);
  PathWalker walker(fabric);
  ForwardingTables tables(fabric);
  for (const PortRef target : reach.is_exact ? to : std::span<const PortRef>()) {
    const Lid first = fabric.routed_lid_of(target);
    if (!first) reach.is_exact = false;
    for (unsigned path = 0; first && path < 1U << fabric[target].lmc; ++path) {
      if (!walker.walk(tables, starts[fabric[target].subnet], {target, {first.value + path}}, cross))
        reach.is_exact = false;
    }
  }
  if (reach.is_exact) return reach;

  ShortestPaths shortest(fabric);
  for (const auto& [subnet, leaves] : switches_at(fabric, to)) {
    for (const NodeIndex leaf : leaves) walker.walk(shortest, starts[subnet], {{leaf, 0}}, cross);
  }
  return reach;
}

}  // namespace fabscope::topology
