#include "diagnose/join/places.h"

namespace fabscope::diagnose {
namespace {

PortKey key_of_port(Guid guid, const std::string& name, unsigned number) {
  return {guid, guid ? "" : name, number};
}

PortKey key_between(const std::string& one, const std::string& other) {
  return {{}, std::min(one, other) + '\n' + std::max(one, other), 0};
}

}  // namespace

std::set<PortKey> keys_of(const model::Fabric& fabric, const std::set<model::PortRef>& ports) {
  std::set<PortKey> keys;
  for (const model::PortRef port : ports) {
    const model::Node& node = fabric.nodes[port.node];
    keys.insert(key_of_port(node.guid, node.name, port.number));
    if (const auto& peer = fabric[port].peer; peer && !node.guid)
      keys.insert(key_between(node.name, fabric.nodes[peer->node].name));
  }
  return keys;
}

std::set<PortKey> keys_blamed(const model::Finding& finding) {
  std::set<PortKey> keys;
  const auto add = [&](const model::NamedPort& port) {
    if (port.number) keys.insert(key_of_port(port.guid, port.name, *port.number));
  };
  for (const model::Cable& cable : finding.cables) {
    const auto& [one, other] = cable.ends;
    std::ranges::for_each(cable.ends, add);
    if (!one.number && !other.number) keys.insert(key_between(one.name, other.name));
  }
  std::ranges::for_each(finding.ports, add);
  return keys;
}

std::set<PortKey> keys_affected(const model::Finding& finding) {
  std::set<PortKey> keys = keys_blamed(finding);
  for (const model::Observation& seen : finding.evidence) {
    const auto* guid = value_in<std::string>(seen, "guid");
    const auto* port = value_in<std::uint64_t>(seen, "port");
    if (guid != nullptr && port != nullptr && value_in<double>(seen, "wait_share") != nullptr)
      keys.insert(key_of_port(Guid::parse(*guid).value_or(Guid{}), "", static_cast<unsigned>(*port)));
  }
  return keys;
}

}  // namespace fabscope::diagnose
