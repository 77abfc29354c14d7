// The hosts, devices and ports that any source knows, and which names and addresses mean the same one.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "base/address.h"
#include "model/naming.h"

namespace fabscope::model {

using HostIndex = std::uint32_t;
using DeviceIndex = std::uint32_t;

/// A port of the inventory. A whole switch is its port 0.
struct PortIndex {
  auto operator<=>(const PortIndex&) const = default;

  DeviceIndex device = 0;
  unsigned number = 0;
};

/// What the newest source to give a field said of it. Of sources without a time, the first stands.
template <typename Value>
struct Sourced {
  void merge(const std::optional<Value>& given, const Provenance& by) {
    if (given && (!value || by.seen_at > provenance->seen_at))
      std::tie(value, provenance) = std::pair(given, &by);
  }

  std::optional<Value> value;
  const Provenance* provenance = nullptr;
};

class Inventory {
 public:
  struct Port {
    /// As printed on the chassis, or the network interface. It points into the evidence.
    Sourced<std::string_view> name;
    Sourced<std::uint64_t> bits_per_second;
    Sourced<bool> is_up;
    /// The far end of its cable, or of the one that it should have.
    Sourced<PortIndex> peer;
  };

  /// A switch or an adapter.
  struct Device {
    std::string name;
    std::string description;
    Guid guid;
    std::optional<HostIndex> host;
    bool is_adapter = false;
    /// Its place in the fabric that is being checked.
    std::optional<NodeIndex> node;
    /// By number.
    std::map<unsigned, Port> ports;
    /// Its ports go by their names, and their numbers are made up.
    bool has_made_up_numbers = false;
    /// What its own host calls it, once a source on that host has spoken of it.
    std::string local_name;
  };

  struct Host {
    /// As the first source to know it spells it.
    std::string name;
    std::vector<DeviceIndex> devices;
  };

  /// Whose an address is.
  struct Owner {
    std::optional<HostIndex> host;
    /// Several, where the rails of one host have the same LID. None if only the host is known.
    std::set<PortIndex> ports;
  };

  // What sources say.

  void reserve(std::size_t devices);
  /// Stays valid as long as the inventory does.
  const Provenance& add_source(std::string name, std::optional<Time> at);
  /// Letter case and the domain do not count.
  HostIndex add_host(const std::string& name);
  /// The device with that GUID, or else with that host and name, or else a new one. Gives the device its
  /// host, if that was not known.
  DeviceIndex add_device(const NamedPort& named);
  PortIndex add_port(const NamedPort& named) { return {add_device(named), named.number.value_or(0)}; }
  /// Of a LID, an IP address or a GID. An address that two sources give to different owners is nobody's.
  void add_address(Address address, std::optional<HostIndex> host, std::optional<PortIndex> port);
  /// What the user says stands, whatever the sources say.
  void assign_address(Address address, HostIndex host);
  /// An InfiniBand port's GID ends in its GUID.
  void add_port_guid(Guid guid, PortIndex port) { by_port_guid_.try_emplace(guid, port); }
  /// `address` sends from `mac`. A MAC address that several send from, as a router's, is nobody's.
  void add_mac(Address mac, Address address);

  Device& operator[](DeviceIndex device) { return devices_[device]; }
  Port& operator[](PortIndex port) { return devices_[port.device].ports[port.number]; }

  // What they add up to.

  [[nodiscard]] const Device& operator[](DeviceIndex device) const { return devices_[device]; }
  /// Empty for a port that no source has described.
  [[nodiscard]] const Port& operator[](PortIndex port) const;
  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] std::optional<HostIndex> find_host(std::string_view name) const;
  [[nodiscard]] bool has_address(Address address) const { return owners_.contains(address); }
  [[nodiscard]] Owner owner_of(Address address) const;
  [[nodiscard]] std::optional<std::string> host_at(Address address) const;
  /// The IP address that sends from a MAC address. Any other address as it is.
  [[nodiscard]] Address sender_behind(Address address) const;
  [[nodiscard]] NamedPort named(PortIndex port) const;

  /// The device of each node of the fabric, and of the baseline.
  std::vector<DeviceIndex> of_fabric, of_baseline;
  /// So many of `hosts`, the first, are in a fabric, a mesh or a host's own check. The rest are only names.
  std::size_t examined_hosts = 0;

 private:
  [[nodiscard]] std::optional<DeviceIndex> find_device(const NamedPort& named, const std::string& alias,
                                                       bool is_local) const;

  std::vector<std::unique_ptr<Provenance>> sources_;
  std::vector<Host> hosts_;
  std::vector<Device> devices_;
  std::unordered_map<std::string, HostIndex> by_host_name_;
  std::unordered_map<Guid, DeviceIndex> by_guid_;
  /// "node7 mlx5_0", or a switch's name.
  std::unordered_multimap<std::string, DeviceIndex> by_name_;
  std::unordered_map<Guid, PortIndex> by_port_guid_;
  /// Nothing for an address that is disputed.
  std::map<Address, std::optional<Owner>> owners_;
  std::map<Address, std::optional<Address>> by_mac_;
};

}  // namespace fabscope::model
