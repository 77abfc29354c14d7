#include "topology/paths/reach.h"

#include <algorithm>

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::NodeIndex;
using model::PortRef;

class ReachWalk {
 public:
  explicit ReachWalk(const Fabric& fabric)
      : fabric_(fabric), crossed_(fabric.nodes.size()), visit_(fabric.nodes.size()) {}

  /// False if some table does not know the way.
  bool follow_routes(std::span<const PortRef> from, std::span<const PortRef> to) {
    const std::vector<NodeIndex> starts = first_switches(from);
    bool is_whole = true;
    for (const PortRef target : to) {
      const Lid lid = fabric_.routed_lid_of(target);
      is_whole = is_whole && lid;
      for (unsigned path = 0; lid && path < 1U << fabric_[target].lmc; ++path) {
        ++turn_;
        for (const NodeIndex start : starts) {
          if (fabric_[{start, 0}].subnet == fabric_[target].subnet)
            is_whole = follow(start, {lid.value + path}) && is_whole;
        }
      }
    }
    return is_whole;
  }

  void follow_shortest_paths(std::span<const PortRef> from, std::span<const PortRef> to) {
    const std::vector<NodeIndex> starts = first_switches(from);
    for (const NodeIndex target : first_switches(to)) {
      const std::vector<unsigned> hops = hops_to(target);
      ++turn_;
      std::vector<NodeIndex> pending = starts;
      while (!pending.empty()) {
        const NodeIndex node = pending.back();
        pending.pop_back();
        if (std::exchange(visit_[node], turn_) == turn_) continue;
        for (PortRef exit{node, 1}; fabric_.has(exit); ++exit.number) {
          const auto& peer = fabric_[exit].peer;
          if (!peer || hops[peer->node] >= hops[node]) continue;
          cross(exit);
          pending.push_back(peer->node);
        }
      }
    }
  }

  void cross(PortRef exit) {
    crossed_[exit.node].resize(fabric_.nodes[exit.node].ports.size());
    crossed_[exit.node][exit.number] = true;
  }

  [[nodiscard]] std::set<PortRef> ends() const {
    std::set<PortRef> ports;
    for (NodeIndex node = 0; node < crossed_.size(); ++node) {
      for (unsigned number = 0; number < crossed_[node].size(); ++number) {
        if (crossed_[node][number])
          ports.insert({{node, number}, fabric_[{node, number}].peer.value_or(PortRef{node, number})});
      }
    }
    return ports;
  }

 private:
  [[nodiscard]] std::vector<NodeIndex> first_switches(std::span<const PortRef> ports) const {
    std::set<NodeIndex> switches;
    for (const PortRef port : ports) {
      if (const auto& peer = fabric_[port].peer; peer && fabric_.nodes[peer->node].is_switch())
        switches.insert(peer->node);
    }
    return {switches.begin(), switches.end()};
  }

  /// The routes to one LID form a tree, so a walk ends where another has been.
  bool follow(NodeIndex node, Lid lid) {
    while (fabric_.nodes[node].is_switch() && std::exchange(visit_[node], turn_) != turn_) {
      const PortRef exit{node, fabric_.nodes[node].route_to(lid)};
      if (!fabric_.has(exit)) return false;
      cross(exit);
      if (!fabric_[exit].peer) return false;
      node = fabric_[exit].peer.value_or(exit).node;
    }
    return true;
  }

  /// Through switches alone.
  [[nodiscard]] std::vector<unsigned> hops_to(NodeIndex target) const {
    std::vector<unsigned> hops(fabric_.nodes.size(), UINT32_MAX);
    hops[target] = 0;
    std::vector<NodeIndex> queue{target};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const model::Port& port : fabric_.nodes[queue[next]].ports) {
        if (!port.peer || !fabric_.nodes[port.peer->node].is_switch() || hops[port.peer->node] != UINT32_MAX)
          continue;
        hops[port.peer->node] = hops[queue[next]] + 1;
        queue.push_back(port.peer->node);
      }
    }
    return hops;
  }

  const Fabric& fabric_;
  std::vector<std::vector<bool>> crossed_;
  std::vector<std::uint32_t> visit_;
  std::uint32_t turn_ = 0;
};

}  // namespace

Reach reach_between(const Fabric& fabric, std::span<const PortRef> from, std::span<const PortRef> to,
                    bool was_rerouted) {
  ReachWalk walk(fabric);
  for (const std::span<const PortRef> ends : {from, to}) {
    for (const PortRef port : ends) walk.cross(port);
  }
  const bool is_exact =
      !was_rerouted && fabric.has_routes() && !fabric.routes_adaptively() && walk.follow_routes(from, to);
  if (!is_exact) walk.follow_shortest_paths(from, to);
  return {walk.ends(), is_exact};
}

}  // namespace fabscope::topology
