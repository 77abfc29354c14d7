#include "topology/paths/placement.h"

#include "base/text/host_list.h"

#include <algorithm>

namespace fabscope::topology {
namespace {

using model::NodeIndex;
using model::PortRef;

std::vector<PortRef> cabled_ports(const model::Fabric& fabric, const std::vector<NodeIndex>& nodes,
                                  unsigned wanted) {
  std::vector<PortRef> ports;
  for (const NodeIndex node : nodes) {
    if (fabric.nodes[node].type != model::NodeType::adapter) continue;
    for (PortRef port{node, 1}; fabric.has(port); ++port.number) {
      if (fabric[port].peer && (wanted == 0 || port.number == wanted)) ports.push_back(port);
    }
  }
  return ports;
}

std::optional<PortRef> cabled_port(const model::Fabric& fabric, const std::vector<NodeIndex>& nodes,
                                   unsigned wanted) {
  const std::vector<PortRef> ports = cabled_ports(fabric, nodes, wanted);
  return ports.size() == 1 ? std::optional(ports.front()) : std::nullopt;
}

}  // namespace

std::optional<PortRef> port_of(const model::MeshRank& rank, const model::Fabric& fabric,
                               const Directory& directory) {
  if (const auto node = rank.guid ? fabric.find(rank.guid) : std::nullopt)
    return cabled_port(fabric, {*node}, rank.port);
  for (const std::string_view host : {std::string_view(rank.host), without_domain(rank.host)}) {
    for (const auto& [name, number] : {std::pair(rank.device, rank.port), {rank.interface, 0}}) {
      if (name.empty()) continue;
      const std::vector<NodeIndex> nodes = directory.nodes_called(fmt::format("{} {}", host, name));
      if (!nodes.empty()) return cabled_port(fabric, nodes, number);
    }
    std::vector<NodeIndex> nodes = directory.nodes_called(host);
    if (nodes.empty()) continue;
    // Another GUID under another name is another adapter, on another network.
    std::erase_if(nodes, [&](NodeIndex node) { return rank.guid && fabric.nodes[node].guid; });
    return cabled_port(fabric, nodes, 0);
  }
  return std::nullopt;
}

std::map<std::string, PortRef> ports_of_host(std::string_view host, const model::Fabric& fabric,
                                             const Directory& directory) {
  std::map<std::string, PortRef> ports;
  for (const PortRef port : cabled_ports(fabric, directory.nodes_called(host), 0)) {
    const std::string& name = fabric.nodes[port.node].name;
    ports.emplace(fmt::format("{}:{}", name.substr(std::min(name.find(' '), name.size())), port.number),
                  port);
  }
  return ports;
}

}  // namespace fabscope::topology
