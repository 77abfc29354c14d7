#include "model/inventory.h"

#include "base/text/host_list.h"
#include "base/text/text.h"

namespace fabscope::model {
namespace {

/// A fabric says "node7 mlx5_0", and the host itself "mlx5_0".
bool is_local_name(const NamedPort& named) { return named.host && !named.name.starts_with(*named.host); }

std::string alias_of(const NamedPort& named) {
  if (!named.host) return named.name;
  const std::string_view device =
      std::string_view(named.name).substr(is_local_name(named) ? 0 : named.host->size());
  return plain_host_name(*named.host) + ' ' + std::string(trimmed(device));
}

}  // namespace

const Provenance& Inventory::add_source(std::string name, std::optional<Time> at) {
  return *sources_.emplace_back(std::make_unique<Provenance>(Provenance{std::move(name), at}));
}

void Inventory::reserve(std::size_t devices) {
  devices_.reserve(devices);
  by_guid_.reserve(devices);
  by_name_.reserve(devices);
  by_port_guid_.reserve(devices);
}

HostIndex Inventory::add_host(const std::string& name) {
  const auto [entry, is_new] =
      by_host_name_.try_emplace(plain_host_name(name), static_cast<HostIndex>(hosts_.size()));
  if (is_new) hosts_.push_back({name});
  return entry->second;
}

std::optional<DeviceIndex> Inventory::find_device(const NamedPort& named, const std::string& alias,
                                                  bool is_local) const {
  std::optional<DeviceIndex> by_name;
  for (auto [each, end] = by_name_.equal_range(alias); each != end; ++each) {
    const Guid guid = devices_[each->second].guid;
    if (guid == named.guid) return each->second;
    if (!guid || !named.guid) by_name = std::min(by_name.value_or(each->second), each->second);
  }
  const auto found = by_guid_.find(named.guid);
  // Virtual functions and software devices share GUIDs, within a host and between hosts.
  const bool is_free = found != by_guid_.end() && (!is_local || devices_[found->second].local_name.empty());
  return is_free ? found->second : by_name;
}

DeviceIndex Inventory::add_device(const NamedPort& named) {
  const std::string alias = alias_of(named);
  const bool is_local = is_local_name(named);
  const std::optional<DeviceIndex> known = find_device(named, alias, is_local);
  const DeviceIndex index = known.value_or(static_cast<DeviceIndex>(devices_.size()));
  if (!known) devices_.push_back({.name = named.name, .description = named.description});
  Device& device = devices_[index];
  if (!known || (is_local && device.local_name.empty())) by_name_.emplace(alias, index);
  // An end of a cable whose ports have no numbers gives only this.
  if (!known && !is_local && alias != named.name) by_name_.emplace(named.name, index);
  if (is_local) device.local_name = named.name;
  device.is_adapter = device.is_adapter || named.is_adapter;
  if (!device.guid && named.guid) by_guid_.try_emplace(device.guid = named.guid, index);
  if (!device.host && named.host) hosts_[*(device.host = add_host(*named.host))].devices.push_back(index);
  return index;
}

void Inventory::add_address(Address address, std::optional<HostIndex> host, std::optional<PortIndex> port) {
  std::optional<Owner>& owner = owners_.try_emplace(address, Owner{}).first->second;
  if (!owner) return;
  const bool has_two_hosts = owner->host && host;
  const bool has_two_ports = !owner->ports.empty() && port && !owner->ports.contains(*port);
  if (has_two_hosts ? owner->host != host : has_two_ports) return owner.reset();
  if (host) owner->host = host;
  if (port) owner->ports.insert(*port);
}

void Inventory::assign_address(Address address, HostIndex host) {
  add_address(address, host, std::nullopt);
  if (!owners_[address]) owners_[address] = Owner{host};
}

void Inventory::add_mac(Address mac, Address address) {
  std::optional<Address>& sender = by_mac_.try_emplace(mac, address).first->second;
  if (sender != address) sender.reset();
}

const Inventory::Port& Inventory::operator[](PortIndex port) const {
  static const Port kUnknown;
  const auto found = devices_[port.device].ports.find(port.number);
  return found == devices_[port.device].ports.end() ? kUnknown : found->second;
}

std::optional<HostIndex> Inventory::find_host(std::string_view name) const {
  const auto found = by_host_name_.find(plain_host_name(name));
  return found == by_host_name_.end() ? std::nullopt : std::optional(found->second);
}

Inventory::Owner Inventory::owner_of(Address address) const {
  Owner owner;
  if (const auto found = owners_.find(address); found != owners_.end()) {
    owner = found->second.value_or(Owner{});
  } else if (!address.is_lid() && !address.is_ipv4()) {
    if (const auto port = by_port_guid_.find(Guid{address.interface_id()}); port != by_port_guid_.end())
      owner.ports = {port->second};
  }
  // A later source may have named the host of an adapter with a factory description.
  if (!owner.host && !owner.ports.empty()) owner.host = devices_[owner.ports.begin()->device].host;
  return owner;
}

std::optional<std::string> Inventory::host_at(Address address) const {
  const std::optional<HostIndex> host = owner_of(address).host;
  return host ? std::optional(hosts_[*host].name) : std::nullopt;
}

Address Inventory::sender_behind(Address address) const {
  const auto found = by_mac_.find(address);
  return found == by_mac_.end() ? address : found->second.value_or(address);
}

NamedPort Inventory::named(PortIndex port) const {
  const Device& device = devices_[port.device];
  return {.name = device.name,
          .description = device.description,
          .guid = device.guid,
          .number = port.number,
          .host = device.host ? std::optional(hosts_[*device.host].name) : std::nullopt,
          .label = std::string((*this)[port].name.value.value_or("")),
          .is_adapter = device.is_adapter,
          .has_made_up_number = device.has_made_up_numbers};
}

}  // namespace fabscope::model
