// What is compared between similar hosts: one row each, in properties.cpp.
#pragma once

#include <span>

#include "model/host.h"
#include "rules/fault.h"
#include "rules/symptom.h"

namespace fabscope::rules {

/// In the order of the table.
enum class Property : std::uint8_t {
  // Of a port.
  link_layer,
  state,
  rate,
  bond,
  address,
  mtu,
  gid_index,
  subnet,
  vlan,
  wide_network,
  network,
  pcie,
  trust,
  pfc,
  dscp_map,
  traffic_class,
  cm_traffic_class,
  ecn,
  interface_mtu,
  bond_mode,
  fec,
  name,
  model,
  firmware,
  driver,
  numa_node,
  read_request,
  // Of a host.
  gpus,
  driven_gpus,
  gpu_lanes,
  nccl_traffic_class,
  gpu_driver,
  kernel,
  numa_nodes,
};

inline constexpr std::size_t kProperties = static_cast<std::size_t>(Property::numa_nodes) + 1;
constexpr bool is_of_host(Property property) { return property >= Property::gpus; }

/// The settings of a port that is down may be left from anything.
inline bool is_shown_by(Property property, const model::HostPort& port) {
  return port.is_active() || property <= Property::state;
}

/// `adapter` and `port` are null for a property of the host.
struct Compared {
  const model::Host* host = nullptr;
  const model::HostAdapter* adapter = nullptr;
  const model::HostPort* port = nullptr;
};

struct Setting {
  auto operator<=>(const Setting&) const = default;

  /// A quantity, or 1 for a setting that someone has applied. Otherwise zero.
  std::uint64_t amount = 0;
  std::string text;
};

struct PropertyInfo {
  enum class Harm : std::uint8_t {
    none,
    if_less,
    always,
    // Parts of a cluster differ in these by design, but then on all of a host's ports. Otherwise it is no
    // note.
    if_alone,  ///< another port of the host is as usual, or the two are swapped
    if_swapped,
  };

  Property property{};
  /// It ends the finding's id. Properties with one topic make one finding.
  std::string_view topic;
  /// "the rate", which " of mlx5_0:1 is 200 Gb/s" follows.
  std::string_view noun;
  /// Nothing if it is not known, or does not apply.
  std::optional<Setting> (*read)(const Compared& of) = nullptr;
  /// When a difference slows or breaks jobs.
  Harm harm = Harm::none;
  std::string_view action;
  Kind kind = Kind::host_config;
  Fault fault = Fault::other;
  /// If that differs too, this only follows from it.
  std::optional<Property> follows;
};

std::span<const PropertyInfo> all_properties();

/// The largest RDMA MTU that fits an interface's, with the 88 bytes that the kernel allows for headers.
unsigned rdma_mtu(unsigned interface_mtu);
/// "priority 3", "priorities 3 and 4" or "no priority".
std::string priorities_text(model::PriorityMask priorities);

}  // namespace fabscope::rules
