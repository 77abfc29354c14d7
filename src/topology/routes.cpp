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

/// Calls `leave` with each port by which the packet leaves a node, the first of them being `exit`.
End follow(const Fabric& fabric, PortRef exit, const Destination& to, const auto& leave) {
  ForwardingTables tables(fabric);
  // Brent's way of noticing a loop, which needs no memory of the path.
  model::NodeIndex marked = exit.node;
  for (unsigned hops = 1;; ++hops) {
    const std::optional<End> end = end_after(fabric, exit, to.port);
    if (end != End::dead_port && end != End::unexplored) leave(exit);
    if (end) return *end;
    const model::NodeIndex next = fabric[exit].peer.value_or(exit).node;
    if (next == marked) return End::loop;
    if (std::has_single_bit(hops)) marked = next;
    const std::span<const PortRef> exits = tables.next_hops(next, to);
    if (exits.empty()) return end_without_entry(fabric.nodes[next], to.lid);
    exit = exits.front();
  }
}

/// An adapter sends everything out of its port.
bool sends_by(const Fabric& fabric, PortRef exit, const Destination& to) {
  if (!fabric.nodes[exit.node].is_switch()) return true;
  ForwardingTables tables(fabric);
  return std::ranges::count(tables.next_hops(exit.node, to), exit) > 0;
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

End end_without_entry(const model::Node& node, Lid lid) {
  return node.has_whole_table() && lid.value <= Lid::kLastUnicast ? End::no_entry : End::no_table;
}

std::optional<End> end_after(const Fabric& fabric, PortRef exit, PortRef to) {
  if (!fabric.has(exit) || exit.number == 0) return End::dead_port;
  const auto& arrival = fabric[exit].peer;
  if (!arrival) return fabric[exit].has_link() ? End::unexplored : End::dead_port;
  if (fabric.addressed(*arrival) == to) return End::arrived;
  return fabric.nodes[arrival->node].is_switch() ? std::nullopt : std::optional(End::wrong_node);
}

model::Route trace(const Fabric& fabric, PortRef from, PortRef to, Lid lid) {
  model::Route route{fabric.addressed(from), fabric.addressed(to)};
  if (route.from == route.to) return route;
  const Destination destination{route.to, lid ? lid : fabric.lid_of(to)};
  const model::Node& first = fabric.nodes[from.node];
  ForwardingTables tables(fabric);
  const std::span<const PortRef> exits =
      first.is_switch() ? tables.next_hops(from.node, destination) : std::span<const PortRef>(&from, 1);
  if (!destination.lid) {
    route.end = End::no_lid;
  } else if (exits.empty()) {
    route.end = end_without_entry(first, destination.lid);
  } else {
    constexpr std::size_t kUsualHops = 8;
    route.exits.reserve(kUsualHops);
    route.end =
        follow(fabric, exits.front(), destination, [&](PortRef port) { route.exits.push_back(port); });
  }
  if (route.end == End::loop) trim_loop(fabric, route.exits);
  return route;
}

std::vector<std::vector<PortRef>> possible_hops(const Fabric& fabric, PortRef from, PortRef to) {
  const Destination destination{fabric.addressed(to)};
  if (fabric.addressed(from) == destination.port) return {};
  std::vector<std::vector<PortRef>> hops;
  if (!fabric.nodes[from.node].is_switch()) hops.push_back({from});
  const std::optional<model::NodeIndex> first = switch_at(fabric, from);
  if (!first) return fabric[from].peer == to ? hops : decltype(hops)();

  std::vector<std::size_t> hop_out_of(fabric.nodes.size(), hops.size());
  const auto add = [&](PortRef exit) {
    const std::size_t hop = hop_out_of[exit.node];
    if (hop == hops.size()) hops.emplace_back();
    hops[hop].push_back(exit);
    hop_out_of[fabric[exit].peer.value_or(exit).node] = hop + 1;
  };
  ShortestPaths shortest(fabric);
  if (!PathWalker(fabric).walk(shortest, {&*first, 1}, destination, add)) hops.clear();
  return hops;
}

HostPairs::HostPairs(const Fabric& fabric) : fabric_(fabric), host_of_(fabric.nodes.size(), kNoHost) {
  std::map<std::string, std::vector<PortRef>> by_name;
  for (const PortRef port : fabric.ports()) {
    const model::Node& node = fabric.nodes[port.node];
    if (node.type == model::NodeType::adapter && fabric[port].peer && fabric.routed_lid_of(port))
      by_name[node.host ? *node.host : node.guid.text()].push_back(port);
  }
  for (auto& [name, ports] : by_name) {
    for (const PortRef port : ports) host_of_[port.node] = static_cast<std::uint32_t>(hosts_.size());
    hosts_.push_back({name, std::move(ports)});
  }
}

void HostPairs::senders(PortRef exit, const Destination& to,
                        const std::function<void(std::uint32_t)>& visit) const {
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
      if (feeder && number != at.number && sends_by(fabric_, *feeder, to)) exits.push_back(*feeder);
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
    const auto add_senders = [&](PortRef exit, const Destination& target) {
      if (fabric_[exit].subnet == fabric_[target.port].subnet && sends_by(fabric_, exit, target) &&
          follow(fabric_, exit, target, [](PortRef /*left*/) {}) == End::arrived)
        senders(exit, target, pair);
    };
    for (const PortRef target : hosts_[to].ports) {
      for (std::uint32_t path = 0; path < 1U << fabric_[target].lmc; ++path) {
        for (const PortRef exit : exits) add_senders(exit, {target, {fabric_.lid_of(target).value + path}});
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
