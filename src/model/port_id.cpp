#include "model/port_id.h"

#include <fmt/core.h>

#include <algorithm>

namespace fabscope::model {
namespace {

std::string adapter_on_host(const std::optional<std::string>& host, const std::string& adapter) {
  return host.value_or("") + ' ' + adapter;
}

/// How many cables between the same two nodes come before that of `port`.
std::ptrdiff_t parallel_cables_before(const Fabric& fabric, PortRef port, NodeIndex peer) {
  const std::vector<Port>& near = fabric.nodes[port.node].ports;
  const std::vector<Port>& far = fabric.nodes[peer].ports;
  // Either end tells, and a switch of topology.conf may have thousands of ports.
  if (far.size() < port.number)
    return std::ranges::count_if(
        far, [&](const Port& end) { return end.peer && end.peer->node == port.node && *end.peer < port; });
  return std::count_if(near.begin(), near.begin() + port.number,
                       [&](const Port& end) { return end.peer && end.peer->node == peer; });
}

std::string name_by_peer(const Fabric& fabric, PortRef port) {
  const std::optional<PortRef>& peer = fabric[port].peer;
  if (!peer) return {};
  const std::ptrdiff_t before = parallel_cables_before(fabric, port, peer->node);
  const std::string& name = fabric.nodes[peer->node].name;
  return before == 0 ? "to " + name : fmt::format("to {} #{}", name, before + 1);
}

}  // namespace

std::strong_ordering PortId::operator<=>(const PortId& other) const {
  if (guid != other.guid) return guid <=> other.guid;
  const auto lasting_number = [](const PortId& id) { return id.port_name.empty() ? id.number : 0; };
  if (const auto order = lasting_number(*this) <=> lasting_number(other); std::is_neq(order)) return order;
  if (const auto order = node_name <=> other.node_name; std::is_neq(order)) return order;
  return port_name <=> other.port_name;
}

/// A node with a GUID is of InfiniBand or Omni-Path, whose port numbers are the hardware's own.
PortId id_of(const Fabric& fabric, PortRef port) {
  const Node& node = fabric.nodes[port.node];
  if (node.guid) return {node.guid, port.number};
  const std::string& label = fabric[port].label;
  return {{},
          port.number,
          node.name,
          fabric[port].has_made_up_number && label.empty() ? name_by_peer(fabric, port) : label};
}

PortId id_of(const Host& host, const HostAdapter& adapter, unsigned port) {
  const bool is_unique =
      adapter.guid && std::ranges::count(host.adapters, adapter.guid, &HostAdapter::guid) == 1;
  return {adapter.guid, port, is_unique ? "" : adapter_on_host(host.name, adapter.name)};
}

PortId id_of(const NamedPort& port) {
  if (port.guid) return {port.guid, port.number.value_or(0)};
  // A fabric's name for an adapter begins with its host's, and the host's own name for it does not.
  if (port.host && port.name != port.host && !port.name.starts_with(*port.host + ' '))
    return id_by_name(port);
  return {{}, port.number.value_or(0), port.name, port.label};
}

PortId id_by_name(const NamedPort& port) {
  return {port.guid, port.number.value_or(0), adapter_on_host(port.host, port.name)};
}

}  // namespace fabscope::model
