#include "diagnose/join/address_map.h"

#include <span>

#include "base/text/host_list.h"

namespace fabscope::diagnose {
namespace {

/// The nodes whose LIDs may have been others when the packets were captured.
std::set<Guid> renumbered_since_capture(const model::Evidence& evidence) {
  std::set<Guid> nodes;
  if (evidence.captures.empty()) return nodes;
  const Time start = std::ranges::min(evidence.captures, {}, &model::Capture::first_seen).first_seen;
  for (const model::History& history : evidence.histories) {
    for (const model::Event& event : history.events) {
      if (event.kind == model::change::kLid && event.at >= start && event.port)
        nodes.insert(event.port->guid);
    }
  }
  return nodes;
}

}  // namespace

AddressMap::AddressMap(const model::Evidence& evidence)
    : fabric_(evidence.fabric ? &*evidence.fabric : nullptr) {
  if (evidence.fabric) add_fabric(evidence, *evidence.fabric);
  for (const model::Mesh& mesh : evidence.meshes) {
    for (const model::MeshRank& rank : mesh.ranks) {
      for (const Address address : rank.addresses) add(address, rank.host, port_with(rank.guid, rank.port));
      // With no fabric, nothing else can say whose a LID is.
      if (rank.lid && !evidence.fabric)
        add(Address::lid(static_cast<std::uint16_t>(rank.lid.value)), rank.host, std::nullopt);
    }
  }
  for (const model::Host& host : evidence.hosts) {
    for (const model::HostAdapter& adapter : host.adapters) {
      for (const model::HostPort& port : adapter.ports) {
        for (const model::GidEntry& gid : port.gids.value_or(std::vector<model::GidEntry>()))
          add(gid.address, host.name, port_with(adapter.guid, port.number));
      }
    }
  }
  for (const model::Capture& capture : evidence.captures) {
    for (const auto& [address, name] : capture.host_names) add(address, name, std::nullopt);
  }
  add_given_names(evidence);
}

/// What the user says stands. Of "node7-ib node7", the name is the one that another source knows.
void AddressMap::add_given_names(const model::Evidence& evidence) {
  if (evidence.host_names.empty()) return;
  std::map<std::string, std::string_view> spellings;
  const auto learn = [&](const std::string& host) { spellings.try_emplace(plain_host_name(host), host); };
  for (const auto* fabric : {&evidence.fabric, &evidence.baseline}) {
    for (const model::Node& node : *fabric ? std::span((*fabric)->nodes) : std::span<const model::Node>()) {
      if (node.host) learn(*node.host);
    }
  }
  for (const model::Mesh& mesh : evidence.meshes) {
    for (const model::MeshRank& rank : mesh.ranks) learn(rank.host);
  }
  for (const model::Host& host : evidence.hosts) {
    if (host.name) learn(*host.name);
  }
  std::ranges::for_each(evidence.job, learn);

  for (const auto& [address, names] : evidence.host_names) {
    const auto known = std::ranges::find_if(
        names, [&](const std::string& name) { return spellings.contains(plain_host_name(name)); });
    const std::string name(known == names.end() ? names.at(0) : spellings[plain_host_name(*known)]);
    add(address, name, std::nullopt);
    if (owners_[address].is_disputed) owners_[address] = {name};
  }
}

void AddressMap::add_fabric(const model::Evidence& evidence, const model::Fabric& fabric) {
  const std::set<Guid> renumbered = renumbered_since_capture(evidence);
  for (const model::PortRef port : fabric.ports()) {
    const model::Node& node = fabric.nodes[port.node];
    if (node.is_switch() || !fabric[port].peer) continue;
    if (node.host) host_ports_[plain_host_name(*node.host)].push_back(port);
    if (fabric[port].guid) by_port_guid_[fabric[port].guid] = {node.host, {port}};
    const Lid lid = renumbered.contains(node.guid) ? Lid{} : fabric.lid_of(port);
    for (unsigned path = 0; lid && path < 1U << fabric[port].lmc; ++path)
      add(Address::lid(static_cast<std::uint16_t>(lid.value + path)), node.host, port);
  }
}

void AddressMap::add(Address address, const std::optional<std::string>& host,
                     std::optional<model::PortRef> port) {
  Owner& owner = owners_[address];
  const bool is_one_host = owner.host && host && plain_host_name(*owner.host) == plain_host_name(*host);
  const bool has_two_ports = !owner.ports.empty() && port && !owner.ports.contains(*port);
  owner.is_disputed = owner.is_disputed || (!is_one_host && (has_two_ports || (owner.host && host)));
  if (!owner.host) owner.host = host;
  if (port) owner.ports.insert(*port);
}

std::optional<model::PortRef> AddressMap::port_with(Guid node, unsigned number) const {
  const auto found = fabric_ != nullptr ? fabric_->find(node) : std::nullopt;
  return found && fabric_->has({*found, number}) ? std::optional(model::PortRef{*found, number})
                                                 : std::nullopt;
}

const AddressMap::Owner* AddressMap::owner_of(Address address) const {
  if (const auto found = owners_.find(address); found != owners_.end())
    return found->second.is_disputed ? nullptr : &found->second;
  if (address.is_lid() || address.is_ipv4()) return nullptr;
  const auto found = by_port_guid_.find(Guid{address.interface_id()});
  return found == by_port_guid_.end() ? nullptr : &found->second;
}

std::optional<std::string> AddressMap::host_at(Address address) const {
  const Owner* owner = owner_of(address);
  return owner == nullptr ? std::nullopt : owner->host;
}

std::vector<model::PortRef> AddressMap::ports_at(Address address) const {
  const Owner* owner = owner_of(address);
  if (owner == nullptr) return {};
  if (!owner->ports.empty()) return {owner->ports.begin(), owner->ports.end()};
  const auto found = host_ports_.find(plain_host_name(owner->host.value_or("")));
  return found == host_ports_.end() ? std::vector<model::PortRef>() : found->second;
}

}  // namespace fabscope::diagnose
