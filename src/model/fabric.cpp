#include "model/fabric.h"

#include <algorithm>

#include "base/text/units.h"

namespace fabscope::model {

const PortCounters& Sweep::at(PortRef port) const {
  static constexpr PortCounters kNotRead;
  if (port.node >= nodes_.size() || port.number == 0 || port.number > nodes_[port.node].size())
    return kNotRead;
  return nodes_[port.node][port.number - 1];
}

PortCounters& Sweep::add(PortRef port) {
  if (port.node >= nodes_.size()) nodes_.resize(port.node + 1);
  std::vector<PortCounters>& ports = nodes_[port.node];
  if (port.number > ports.size()) ports.resize(port.number);
  return ports.at(port.number - 1);
}

void Sweep::set_time(Time at) {
  for (std::vector<PortCounters>& ports : nodes_) {
    for (PortCounters& counters : ports) counters.at = at;
  }
}

Provenance Subnet::source_of(Field field) const {
  const auto found = merged.find(field);
  return found == merged.end() ? Provenance{source, seen_at} : found->second;
}

std::string Fabric::too_many_nodes() { return "more than " + grouped(kMaxNodes) + " nodes"; }

NodeIndex Fabric::add(Node node) {
  constexpr std::size_t kLargeSubnet = 60'000;
  const auto index = static_cast<NodeIndex>(nodes.size());
  if (node.guid) by_guid_.emplace(node.guid, index);
  // Room that is not used costs nothing, and moving a large fabric's nodes does.
  if (nodes.size() == nodes.capacity() && nodes.size() >= 1024)
    nodes.reserve(std::min(8 * nodes.size(), nodes.size() + kLargeSubnet));
  nodes.push_back(std::move(node));
  return index;
}

void Fabric::identify(NodeIndex node, Guid guid) {
  if (nodes[node].guid) return;
  nodes[node].guid = guid;
  by_guid_.emplace(guid, node);
}

std::optional<NodeIndex> Fabric::find(Guid guid) const {
  const auto found = by_guid_.find(guid);
  return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
}

bool Fabric::connect(PortRef one, PortRef other) {
  Fabric& self = *this;
  if (self[one].peer.value_or(other) != other || self[other].peer.value_or(one) != one) return false;
  self[one].peer = other;
  self[other].peer = one;
  return true;
}

Lid Fabric::lid_of(PortRef port) const {
  const Port& owner = (*this)[addressed(port)];
  const Lid lid = owner.lid.value_or(Lid{});
  const bool is_unicast = lid.value <= Lid::kLastUnicast ||
                          (owner.subnet < subnets.size() && subnets[owner.subnet].is_omni_path());
  return is_unicast ? lid : Lid{};
}

Lid Fabric::routed_lid_of(PortRef port) const {
  const Lid lid = lid_of(port);
  return lid.value <= Lid::kLastUnicast ? lid : Lid{};
}

PortRef Fabric::first_end(PortRef port) const {
  const PortRef peer = (*this)[port].peer.value_or(port);
  if (peer == port) return port;
  const Node& near = nodes[port.node];
  const Node& far = nodes[peer.node];
  if (near.is_switch() != far.is_switch()) return near.is_switch() ? port : peer;
  return std::pair(far.guid, peer) < std::pair(near.guid, port) ? peer : port;
}

std::vector<PortRef> Fabric::ports() const {
  std::vector<PortRef> all;
  all.reserve(4 * nodes.size());
  for (NodeIndex node = 0; node < nodes.size(); ++node) {
    for (unsigned number = 1; number <= nodes[node].port_count(); ++number) all.push_back({node, number});
  }
  return all;
}

std::vector<PortRef> Fabric::cables() const {
  std::vector<PortRef> ends = ports();
  std::erase_if(ends, [&](PortRef port) { return !(*this)[port].peer || first_end(port) != port; });
  return ends;
}

const LinkRate& Fabric::rate_of(PortRef port) const {
  const Port& near = (*this)[port];
  const Port& far = (*this)[near.peer.value_or(port)];
  return near.rate == LinkRate{} || far.rate.slower_than(near.rate) ? far.rate : near.rate;
}

bool Fabric::has_routes() const {
  return std::ranges::any_of(nodes, [](const Node& node) { return !node.forwarding.empty(); });
}

bool Fabric::routes_adaptively() const { return std::ranges::any_of(subnets, &Subnet::adaptive_routing); }

std::string_view name_of(NodeType type) {
  constexpr std::array<std::string_view, 4> kNames{"adapter", "switch", "router", "aggregation"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string_view name_of(PortState state) {
  constexpr std::array<std::string_view, 6> kNames{"unknown",      "disabled", "down",
                                                   "initializing", "armed",    "active"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view name_of(Subnet::Field field) {
  constexpr std::array<std::string_view, 10> kNames{
      "counters",        "tables",           "lids",     "states", "rates",
      "supported_rates", "cable_identities", "managers", "health", "unseen_cables"};
  return kNames.at(static_cast<std::size_t>(field));
}

std::string_view name_of(UnansweredQuery::Subject subject) {
  constexpr std::array<std::string_view, 4> kNames{"neighbour", "details", "routes", "counters"};
  return kNames.at(static_cast<std::size_t>(subject));
}

}  // namespace fabscope::model
