#include "topology/routes.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::PortRef;
using End = model::Route::End;

End without_route(const model::Node& node, Lid lid) {
  return node.has_whole_table() && lid.value <= Lid::kLastUnicast ? End::no_entry : End::no_table;
}

/// Calls `leave` with each port by which the packet leaves a node, the first of them being `exit`.
End follow(const Fabric& fabric, PortRef exit, PortRef to, Lid lid, const auto& leave) {
  // Brent's way of noticing a loop, which needs no memory of the path.
  model::NodeIndex marked = exit.node;
  for (unsigned hops = 1;; ++hops) {
    if (!fabric.has(exit) || exit.number == 0) return End::dead_port;
    const auto& arrival = fabric[exit].peer;
    if (!arrival) return fabric[exit].has_link() ? End::unexplored : End::dead_port;
    leave(exit);
    if (fabric.addressed(*arrival) == to) return End::arrived;
    const model::Node& node = fabric.nodes[arrival->node];
    if (!node.is_switch()) return End::wrong_node;
    if (arrival->node == marked) return End::loop;
    if (std::has_single_bit(hops)) marked = arrival->node;
    if (node.route_to(lid) == model::Node::kNoRoute) return without_route(node, lid);
    exit = {arrival->node, node.route_to(lid)};
  }
}

/// Keeps one lap of a loop.
void trim_loop(const Fabric& fabric, std::vector<PortRef>& exits) {
  for (auto exit = exits.begin(); exit != exits.end(); ++exit) {
    const model::NodeIndex reached = fabric[*exit].peer.value_or(*exit).node;
    if (std::ranges::count(exits.begin(), exit + 1, reached, &PortRef::node) == 0) continue;
    exits.erase(exit + 1, exits.end());
    return;
  }
}

}  // namespace

model::Route trace(const Fabric& fabric, PortRef from, PortRef to, Lid lid) {
  model::Route route{fabric.addressed(from), fabric.addressed(to)};
  if (!lid) lid = fabric.lid_of(to);
  const model::Node& first = fabric.nodes[from.node];
  if (route.from == route.to) return route;
  if (!lid) {
    route.end = End::no_lid;
  } else if (first.is_switch() && first.route_to(lid) == model::Node::kNoRoute) {
    route.end = without_route(first, lid);
  } else {
    const PortRef exit{from.node, first.is_switch() ? first.route_to(lid) : from.number};
    route.end = follow(fabric, exit, route.to, lid, [&](PortRef port) { route.exits.push_back(port); });
  }
  if (route.end == End::loop) trim_loop(fabric, route.exits);
  return route;
}

HostPairs::HostPairs(const Fabric& fabric) : fabric_(fabric), host_of_(fabric.nodes.size(), kNoHost) {
  std::map<std::string, std::vector<PortRef>> by_name;
  for (const PortRef port : fabric.ports()) {
    const model::Node& node = fabric.nodes[port.node];
    if (node.type == model::NodeType::adapter && fabric[port].peer && fabric.routed_lid_of(port))
      by_name[node.host.value_or(node.guid.text())].push_back(port);
  }
  for (auto& [name, ports] : by_name) {
    for (const PortRef port : ports) host_of_[port.node] = static_cast<std::uint32_t>(hosts_.size());
    hosts_.push_back({name, std::move(ports)});
  }
}

void HostPairs::senders(PortRef exit, Lid lid, const std::function<void(std::uint32_t)>& visit) const {
  // The packets arrive, so the switches that feed this one form a tree.
  std::vector<PortRef> exits{exit};
  while (!exits.empty()) {
    const PortRef at = exits.back();
    exits.pop_back();
    const model::Node& node = fabric_.nodes[at.node];
    if (!node.is_switch()) {
      if (host_of_[at.node] != kNoHost && fabric_.routed_lid_of(at)) visit(host_of_[at.node]);
      continue;
    }
    for (unsigned number = 1; number <= node.port_count(); ++number) {
      const auto& feeder = node.ports[number].peer;
      if (!feeder || number == at.number) continue;
      const model::Node& other = fabric_.nodes[feeder->node];
      if (!other.is_switch() || other.route_to(lid) == feeder->number) exits.push_back(*feeder);
    }
  }
}

void HostPairs::crossing(std::span<const PortRef> cables,
                         const std::function<void(model::HostPair)>& visit) const {
  std::vector<PortRef> exits;
  for (const PortRef port : cables) {
    if (const auto& peer = fabric_[port].peer) exits.insert(exits.end(), {port, *peer});
  }
  std::vector<std::uint32_t> last_paired_with(hosts_.size(), kNoHost);
  for (std::uint32_t to = 0; to < hosts_.size(); ++to) {
    const std::function<void(std::uint32_t)> pair = [&](std::uint32_t from) {
      if (from != to && std::exchange(last_paired_with[from], to) != to)
        visit({hosts_[from].name, hosts_[to].name});
    };
    const auto add_senders = [&](PortRef exit, PortRef target, Lid lid) {
      const model::Node& node = fabric_.nodes[exit.node];
      if (fabric_[exit].subnet != fabric_[target].subnet ||
          (node.is_switch() && node.route_to(lid) != exit.number))
        return;
      if (follow(fabric_, exit, target, lid, [](PortRef /*left*/) {}) == End::arrived)
        senders(exit, lid, pair);
    };
    for (const PortRef target : hosts_[to].ports) {
      for (std::uint32_t path = 0; path < 1U << fabric_[target].lmc; ++path) {
        for (const PortRef exit : exits) add_senders(exit, target, {fabric_.lid_of(target).value + path});
      }
    }
  }
}

std::uint64_t HostPairs::count_crossing(std::span<const PortRef> cables) const {
  std::uint64_t count = 0;
  crossing(cables, [&](model::HostPair /*pair*/) { ++count; });
  return count;
}

}  // namespace fabscope::topology
