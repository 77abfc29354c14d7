#include "rules/cluster/properties.h"

#include <algorithm>
#include <bit>

#include "rules/cluster/groups.h"
#include "rules/host/pcie.h"
#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

using Reading = std::optional<Setting>;

Reading word(const std::string& text) { return text.empty() ? Reading() : Setting{0, text}; }

Reading quantity(std::optional<std::uint64_t> amount, std::string_view unit = "") {
  return amount ? Setting{*amount, fmt::format("{}{}", *amount, unit)} : Reading();
}

/// A number of which more is not better.
Reading code(std::optional<unsigned> number) { return number ? word(std::to_string(*number)) : Reading(); }

std::string on_for(model::PriorityMask priorities) {
  return priorities == 0 ? "off" : "on for " + priorities_text(priorities);
}

/// A setting that a restart takes back to `initial`, unless it is applied again.
Reading applied(Reading setting, std::string_view initial) {
  if (setting && setting->text != initial) setting->amount = 1;
  return setting;
}

Reading read_trust(const Compared& of) { return applied(word(of.port->qos.trust), "pcp"); }

Reading read_pfc(const Compared& of) {
  return of.port->qos.pfc ? applied(word(on_for(*of.port->qos.pfc)), "off") : Reading();
}

Reading read_state(const Compared& of) {
  if (of.port->state.empty()) return std::nullopt;
  return of.port->state == "DOWN" ? Setting{0, "down"} : Setting{1, "up"};
}

Reading read_link_layer(const Compared& of) {
  return word(of.port->is_ethernet() ? "Ethernet" : "InfiniBand");
}

Reading read_rate(const Compared& of) {
  const auto rate = of.port->link_bits_per_second();
  return rate ? Setting{*rate, gigabits(*rate)} : Reading();
}

Reading read_bond(const Compared& of) {
  if (of.host->is_from_tools || !of.port->is_ethernet()) return std::nullopt;
  return quantity(std::max<std::size_t>(of.port->members.size(), 1));
}

Reading read_address(const Compared& of) {
  if (!of.port->is_ethernet() || !shows_its_gids(*of.port) || !of.port->master.empty()) return std::nullopt;
  return of.port->has_address() ? Setting{1, "set"} : Setting{0, "missing"};
}

Reading read_mtu(const Compared& of) {
  return quantity(of.port->interface_mtu ? rdma_mtu(*of.port->interface_mtu) : of.port->rdma_mtu);
}

/// The entry that a job which sets one index means: RoCE v2, and IPv4 if there is one. Null if there is none.
const model::GidEntry* roce_v2_gid(const model::HostPort& port) {
  if (!port.gids || port.gids->empty()) return nullptr;
  // A container's entries come after those of all the others, wherever that is.
  if (port.physical_interface.empty() && port.gids->front().index > 0) return nullptr;
  const model::GidEntry* best = nullptr;
  for (const model::GidEntry& gid : *port.gids) {
    const bool is_better = best == nullptr || (gid.address.is_ipv4() && !best->address.is_ipv4());
    if (is_better && gid.type == "RoCE v2" && gid.is_routable()) best = &gid;
  }
  return best;
}

Reading read_gid_index(const Compared& of) {
  const model::GidEntry* gid = roce_v2_gid(*of.port);
  return gid == nullptr ? Reading() : code(gid->index);
}

Reading read_subnet(const Compared& of) {
  const model::HostPort& port = *of.port;
  if (port.is_ethernet() || !port.manager_lid) return std::nullopt;
  const std::string gid = port.gids && !port.gids->empty() ? port.gids->front().address.text() : "fe80::";
  const std::string prefix = gid.substr(0, gid.find("::"));
  // Without "::" the text does not show where the prefix ends.
  return word(fmt::format("the one managed from LID {}{}", port.manager_lid.value,
                          prefix == "fe80" || prefix == gid ? "" : " with the prefix " + prefix));
}

/// By the usual name of its interface: "eth0.100".
Reading read_vlan(const Compared& of) {
  const model::GidEntry* gid = roce_v2_gid(*of.port);
  if (gid == nullptr) return std::nullopt;
  const std::size_t dot = gid->interface.rfind('.');
  return word(dot == std::string::npos ? "none" : gid->interface.substr(dot + 1));
}

/// A saved tree does not show the length of a prefix, so this takes the first numbers of the address.
template <int kNumbers>
Reading read_network(const Compared& of) {
  const model::GidEntry* gid = roce_v2_gid(*of.port);
  if (gid == nullptr || !gid->address.is_ipv4()) return std::nullopt;
  constexpr unsigned kBits = 8 * kNumbers;
  const auto network = static_cast<std::uint32_t>(gid->address.interface_id()) >> (32 - kBits)
                                                                                      << (32 - kBits);
  return word(fmt::format("{}/{}", Address::ipv4(network).text(), kBits));
}

Reading read_pcie(const Compared& of) {
  const std::optional<PcieHop> hop = narrowest_hop(*of.adapter);
  if (!hop) return std::nullopt;
  return Setting{static_cast<std::uint64_t>(std::min(hop->carried(), 1e15)),
                 fmt::format("x{} at {:g} GT/s", hop->link.lanes, hop->link.gigatransfers)};
}

Reading read_dscp_map(const Compared& of) {
  const std::string& map = of.port->qos.dscp_priorities;
  if (map.size() != model::kDscpValues) return std::nullopt;
  std::vector<std::string> changes;
  for (unsigned dscp = 0; dscp < model::kDscpValues; ++dscp) {
    if (map[dscp] != static_cast<char>('0' + (dscp / model::kPriorities)))
      changes.push_back(fmt::format("DSCP {} to priority {}", dscp, map[dscp]));
  }
  if (changes.empty()) return word("the default");
  return word(changes.size() <= 4 ? listed(changes)
                                  : fmt::format("{} ({})", listed(changes), fingerprint(changes)));
}

/// Only NVIDIA's own driver can force a class, so there its absence is a setting too.
Reading read_traffic_class(const Compared& of) {
  const model::Qos& qos = of.port->qos;
  if (qos.forced_traffic_class) return applied(code(qos.forced_traffic_class), "");
  return qos.ecn_reaction || qos.pfc ? word("not set") : Reading();
}

Reading read_ecn(const Compared& of) {
  const model::Qos& qos = of.port->qos;
  if (!qos.ecn_reaction || !qos.ecn_notification) return std::nullopt;
  if (qos.ecn_reaction == qos.ecn_notification) return word(on_for(*qos.ecn_reaction));
  return word(fmt::format("{} when sending and {} when receiving", on_for(*qos.ecn_reaction),
                          on_for(*qos.ecn_notification)));
}

Reading read_fec(const Compared& of) {
  return of.port->fec.code == model::FecMode::Code::unknown ? Reading()
                                                            : word(std::string(name_of(of.port->fec.code)));
}

/// Each board has firmware of its own.
Reading read_model(const Compared& of) {
  const std::string& board = of.adapter->board;
  return word(board.empty() ? chip_of(*of.adapter) : fmt::format("{} ({})", chip_of(*of.adapter), board));
}

Reading read_driver(const Compared& of) {
  if (!of.host->is_collected && of.adapter->driver_version.empty()) return std::nullopt;
  return word(of.adapter->driver_version.empty() ? "the kernel's own" : of.adapter->driver_version);
}

template <auto kMember>
Reading read_of_card(const Compared& of) {
  const model::PciFunction* card = of.host->pci.find(of.adapter->pci_address);
  return card == nullptr ? Reading() : code(card->*kMember);
}

Reading read_gpus(const Compared& of) {
  return of.host->pci.functions.empty() ? Reading() : quantity(of.host->pci.gpus().size());
}

Reading read_driven_gpus(const Compared& of) {
  const std::vector<const model::PciFunction*> gpus = of.host->pci.gpus();
  const auto driven =
      std::ranges::count_if(gpus, [](const model::PciFunction* gpu) { return !gpu->driver.empty(); });
  return gpus.empty() ? Reading() : quantity(static_cast<std::uint64_t>(driven));
}

/// One GPU that is narrower than the host's others has a rule of its own.
Reading read_gpu_lanes(const Compared& of) {
  unsigned widest = 0;
  for (const model::PciFunction* gpu : of.host->pci.gpus()) widest = std::max(widest, gpu->lanes);
  return widest == 0 ? Reading() : Setting{widest, fmt::format("x{}", widest)};
}

Reading read_nccl_traffic_class(const Compared& of) {
  const model::Machine& machine = of.host->machine;
  if (machine.nccl_traffic_class) return applied(code(machine.nccl_traffic_class), "");
  return machine.kernel.empty() ? Reading() : word("not set");
}

Reading read_numa_nodes(const Compared& of) {
  const std::size_t nodes = of.host->machine.numa_nodes.size();
  return nodes == 0 ? Reading() : quantity(nodes);
}

constexpr std::string_view kCopyQos =
    "Apply the site's QoS settings again, as with mlnx_qos or dcb, and make them last over a reboot. They "
    "must "
    "match the switch's.";
constexpr std::string_view kCopyNetwork = "Set the interface up as that of the same rail on the other hosts.";
constexpr std::string_view kAlignLater = "Nothing now. Make them alike at the next maintenance.";

constexpr auto kPropertyTable = [] {
  using enum Property;
  using enum PropertyInfo::Harm;
  return std::to_array<PropertyInfo>({
      {link_layer, "link-layer", "the link layer", read_link_layer, always,
       "Set the port's link type, as with mlxconfig's LINK_TYPE_P1, and restart the host."},
      {state, "", "the link", read_state, if_less,
       "Reseat the cable at both ends, and check that the port is enabled here and on the switch.",
       Kind::port_down, Fault::port_down},
      {rate, "", "the rate", read_rate, if_less,
       "Check that neither the card nor the switch's port is capped. Then reseat the cable at both ends, and "
       "replace it.",
       Kind::link_degraded, Fault::slow_port},
      {bond, "bond", "the number of bonded links", read_bond, if_less,
       "Set the bond up as on the other hosts."},
      {address, "gid", "the IP address", read_address, if_less,
       "Give the interface its address. Without one, RoCE cannot reach it across a router or through "
       "rdma_cm."},
      {mtu, "mtu", "the RDMA MTU", read_mtu, always,
       "Set the interface's MTU to match its peers' and the switch's. Two ends that differ look like a hang.",
       Kind::host_config, Fault::small_mtu},
      {gid_index, "gid-index", "the RoCE v2 GID index", read_gid_index, always,
       "A job that sets one index for all hosts fails here. With no job running, remove any further "
       "addresses, and "
       "take the interface down and up again. Or leave NCCL_IB_GID_INDEX unset."},
      {subnet, "rail", "the subnet", read_subnet, if_alone,
       "Move the cable to the switch of its own rail. If it is there, look for a second subnet manager.",
       Kind::link_miswired},
      {vlan, "network", "the VLAN", read_vlan, if_alone, kCopyNetwork},
      {wide_network, "network", "the IP network", read_network<2>, if_swapped, kCopyNetwork},
      {network, "network", "the IP network", read_network<3>, if_swapped, kCopyNetwork},
      {pcie, "pcie", "the PCIe link", read_pcie, if_less, kRetrainAdvice, Kind::host_config,
       Fault::narrow_pcie},
      {trust, "qos", "the trust mode", read_trust, always, kCopyQos},
      {pfc, "qos", "the PFC", read_pfc, always, kCopyQos},
      {dscp_map, "qos", "the DSCP map", read_dscp_map, always, kCopyQos, Kind::host_config, Fault::other,
       trust},
      {traffic_class, "qos", "the forced traffic class", read_traffic_class, always, kCopyQos},
      {cm_traffic_class, "qos", "rdma_cm's traffic class",
       [](const Compared& of) { return applied(code(of.port->qos.cm_traffic_class), "0"); }, always,
       kCopyQos},
      {ecn, "qos", "the ECN", read_ecn, always, kCopyQos},
      {interface_mtu, "interface-mtu", "the interface MTU",
       [](const Compared& of) { return code(of.port->interface_mtu); }, none,
       "RDMA is not hurt, but TCP may be. Set the same MTU on all hosts.", Kind::host_config, Fault::other,
       mtu},
      {bond_mode, "bond", "the bond mode", [](const Compared& of) { return word(of.port->bond_mode); },
       always, "Set the bond up as on the other hosts."},
      {fec, "fec", "the FEC mode", read_fec, none,
       "Nothing, unless the link has errors. Another kind of cable can cause it.", Kind::host_config,
       Fault::other, rate},
      {name, "names", "the name", [](const Compared& of) { return word(of.adapter->name); }, none,
       "A job that names adapters, as with NCCL_IB_HCA, gets other ones here. Give the hosts the same udev "
       "rules."},
      {model, "model", "the card", read_model, none, "Nothing, if it is a replacement that can do the same."},
      {firmware, "firmware", "the firmware", [](const Compared& of) { return word(of.adapter->firmware); },
       none, "Bring them to one version at the next maintenance.", Kind::mixed_firmware, Fault::other, model},
      {driver, "driver", "the driver", read_driver, none, kAlignLater},
      {numa_node, "numa", "the NUMA node", read_of_card<&model::PciFunction::numa_node>, none,
       "Compare the BIOS's NUMA settings, and the card's slot, with the other hosts'.", Kind::host_config,
       Fault::other, numa_nodes},
      {read_request, "read-request", "the largest PCIe read request",
       read_of_card<&model::PciFunction::max_read_request_bytes>, none,
       "Compare the BIOS's and the card's settings with the other hosts'."},
      {gpus, "gpus", "the number of GPUs", read_gpus, if_less,
       "Read dmesg and lspci: a GPU has fallen off the PCIe bus. Power-cycle the host, and then reseat the "
       "GPU."},
      {driven_gpus, "gpus", "the number of GPUs with a driver", read_driven_gpus, if_less,
       "Read dmesg: the driver is not loaded, or has given up on a GPU. Power-cycle the host.",
       Kind::host_config, Fault::other, gpus},
      {gpu_lanes, "gpu-pcie", "the widest PCIe link of a GPU", read_gpu_lanes, if_less,
       "Compare the BIOS's link settings with the other hosts', and reseat the GPUs' tray."},
      {nccl_traffic_class, "nccl-traffic-class", "NCCL_IB_TC in /etc/nccl.conf", read_nccl_traffic_class,
       always, "Give the hosts the same /etc/nccl.conf."},
      {gpu_driver, "gpu-driver", "the GPU driver",
       [](const Compared& of) { return word(of.host->machine.gpu_driver); }, none, kAlignLater},
      {kernel, "kernel", "the kernel", [](const Compared& of) { return word(of.host->machine.kernel); }, none,
       kAlignLater},
      {numa_nodes, "numa", "the number of NUMA nodes", read_numa_nodes, none,
       "Compare the BIOS's NUMA settings with the other hosts'."},
  });
}();

static_assert(std::ranges::is_sorted(kPropertyTable, {}, &PropertyInfo::property) &&
                  kPropertyTable.size() == kProperties,
              "each property has its row, in the order of the enum");

}  // namespace

std::span<const PropertyInfo> all_properties() { return kPropertyTable; }

unsigned rdma_mtu(unsigned interface_mtu) {
  constexpr unsigned kHeaders = 88;
  return std::bit_floor(std::min(interface_mtu - std::min(interface_mtu, kHeaders), 4096U));
}

std::string priorities_text(model::PriorityMask priorities) {
  std::vector<std::string> numbers;
  for (unsigned priority = 0; priority < model::kPriorities; ++priority) {
    if ((priorities >> priority & 1U) != 0) numbers.push_back(std::to_string(priority));
  }
  if (numbers.size() == model::kPriorities) return "all priorities";
  if (numbers.empty()) return "no priority";
  return (numbers.size() == 1 ? "priority " : "priorities ") + listed(numbers, model::kPriorities);
}

}  // namespace fabscope::rules
