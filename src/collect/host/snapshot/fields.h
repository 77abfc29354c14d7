// Every key of a host's snapshot, once, for the writer and the reader alike. docs/collect.md gives the
// format.
#pragma once

#include <array>
#include <concepts>
#include <string_view>

#include "model/host_snapshot.h"
#include "model/module_keys.h"

namespace fabscope::host::snapshot {

/// `T`, or `const T` for the writer.
template <typename Given, typename T>
concept Is = std::same_as<std::remove_const_t<Given>, T>;

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
inline constexpr bool kIsList = false;
template <typename T>
inline constexpr bool kIsList<std::vector<T>> = true;

// A list of anything but numbers is an object, so that it can go on in the next line. These give the member
// that is an element's key. Other elements are numbered from 0.
inline auto& key_of(Is<model::HostAdapter> auto& adapter) { return adapter.name; }
inline auto& key_of(Is<model::HostPort> auto& port) { return port.number; }
inline auto& key_of(Is<model::GidEntry> auto& gid) { return gid.index; }
inline auto& key_of(Is<model::PciFunction> auto& function) { return function.address; }

template <typename T>
concept HasKey = requires(T& element) { key_of(element); };

// The names of an enum's values, in their order.
constexpr auto names_of(model::LinkLayer /*any*/) {
  return std::to_array<std::string_view>({"infiniband", "ethernet", "omni-path"});
}
constexpr auto names_of(model::AdapterRole /*any*/) {
  return std::to_array<std::string_view>({"physical", "virtual-function", "planes"});
}
constexpr auto names_of(model::VerbsAccess /*any*/) {
  return std::to_array<std::string_view>(
      {"unknown", "present", "not-registered", "no-module", "no-device-file"});
}
constexpr auto names_of(model::PciFunction::Type /*any*/) {
  return std::to_array<std::string_view>({"bridge", "gpu", "network"});
}
constexpr auto names_of(model::Medium /*any*/) {
  return std::to_array<std::string_view>({"unknown", "passive-copper", "active-copper", "optical"});
}
constexpr auto names_of(model::FecMode::Code /*any*/) {
  return std::to_array<std::string_view>({"unknown", "none", "fire-code", "rs-528", "rs-544", "low-latency"});
}

// Each of these calls `field(key, member)` for the members of one type.

void fields(Is<model::LinkRate> auto& rate, auto& field) {
  field("lanes", rate.lanes);
  field("speed", rate.speed);
  field("stated_bits_per_second", rate.stated_bits_per_second);
}

void fields(Is<model::GidEntry> auto& gid, auto& field) {
  field("address", gid.address);
  field("type", gid.type);
  field("interface", gid.interface);
}

void fields(Is<model::BondMember> auto& member, auto& field) {
  field("interface", member.interface);
  field("is_up", member.is_up);
  field("bits_per_second", member.bits_per_second);
}

void fields(Is<model::Qos> auto& qos, auto& field) {
  field("trust", qos.trust);
  field("dscp_priorities", qos.dscp_priorities);
  field("pfc_mask", qos.pfc);
  field("ecn_notification_mask", qos.ecn_notification);
  field("ecn_reaction_mask", qos.ecn_reaction);
  field("forced_traffic_class", qos.forced_traffic_class);
  field("cm_traffic_class", qos.cm_traffic_class);
  field("sent_packets", qos.sent_packets);
}

void fields(Is<model::Neighbour> auto& neighbour, auto& field) {
  field("system", neighbour.system);
  field("port", neighbour.port);
}

void fields(Is<model::FecMode> auto& fec, auto& field) {
  field("code", fec.code);
  field("retransmits", fec.retransmits);
}

void fields(Is<model::CableIdentity> auto& cable, auto& field) {
  field("vendor", cable.vendor);
  field("part_number", cable.part_number);
  field("serial_number", cable.serial_number);
  field("length_meters", cable.length_meters);
  field("medium", cable.medium);
}

void fields(Is<model::ModuleMonitor> auto& monitor, auto& field) {
  field("values", monitor.values);
  for (const auto& [key, limit] : model::kMonitorLimits) field(key, monitor.*limit);
}

void fields(Is<model::ModuleReadings> auto& module, auto& field) {
  for (const auto& [key, monitor] : model::kModuleMonitors) field(key, module.*monitor);
  field("rounded_powers", module.has_rounded_powers);
  field("may_show_other_port", module.may_show_other_port);
  field("has_firmware_fault", module.has_firmware_fault);
  field("tx_fault_mask", module.tx_fault_lanes);
}

void fields(Is<model::BitErrorRates> auto& rates, auto& field) {
  field("raw", rates.raw);
  field("effective", rates.effective);
  field("symbol", rates.symbol);
  field("effective_errors", rates.effective_errors);
  field("symbol_errors", rates.symbol_errors);
  field("since_clear_seconds", rates.since_clear);
}

void fields(Is<model::FecBin> auto& bin, auto& field) {
  field("min_symbols", bin.min_symbols);
  field("max_symbols", bin.max_symbols);
  field("codewords", bin.codewords);
}

void fields(Is<model::VendorCode> auto& code, auto& field) {
  field("code", code.code);
  field("text", code.text);
}

void fields(Is<model::PhysicalLayer> auto& physical, auto& field) {
  field("module", physical.module);
  field("bit_error_rates", physical.rates);
  field("fec_histogram", physical.fec_histogram);
  field("status", physical.status);
  field("last_down_reason", physical.last_down_reason);
}

void fields(Is<model::HostPort> auto& port, auto& field) {
  field("link_layer", port.link_layer);
  field("state", port.state);
  field("physical_state", port.physical_state);
  field("rate", port.rate);
  field("bits_per_second", port.bits_per_second);
  field("best_rate", port.best_rate);
  field("lid", port.lid.value);
  field("manager_lid", port.manager_lid.value);
  field("interface", port.interface);
  field("physical_interface", port.physical_interface);
  field("interface_mtu", port.interface_mtu);
  field("is_enabled", port.is_enabled);
  field("addresses", port.addresses);
  field("gids", port.gids);
  field("master", port.master);
  field("bond_mode", port.bond_mode);
  field("members", port.members);
  field("qos", port.qos);
  field("neighbours", port.neighbours);
  field("fec", port.fec);
  field("cable", port.cable);
  field("physical", port.physical);
  field("counters", port.counters);
  field("unreadable_counters", port.unreadable_counters);
}

void fields(Is<model::PcieLink> auto& link, auto& field) {
  field("address", link.address);
  field("lanes", link.lanes);
  field("max_lanes", link.max_lanes);
  field("gigatransfers", link.gigatransfers);
  field("max_gigatransfers", link.max_gigatransfers);
}

void fields(Is<model::HostAdapter> auto& adapter, auto& field) {
  field("guid", adapter.guid);
  field("system_guid", adapter.system_guid);
  field("description", adapter.description);
  field("model", adapter.model);
  field("board", adapter.board);
  field("firmware", adapter.firmware);
  field("driver", adapter.driver);
  field("driver_version", adapter.driver_version);
  field("role", adapter.role);
  field("is_virtual", adapter.is_virtual);
  field("verbs", adapter.verbs);
  field("has_timed_out", adapter.has_timed_out);
  field("generation", adapter.generation);
  field("pci_address", adapter.pci_address);
  field("pci_id", adapter.pci_id);
  field("pcie", adapter.pcie);
  field("bridges", adapter.bridges);
  field("ports", adapter.ports);
}

void fields(Is<model::PciFunction> auto& function, auto& field) {
  field("type", function.type);
  field("parent", function.parent);
  field("vendor", function.vendor);
  field("device", function.device);
  field("driver", function.driver);
  field("numa_node", function.numa_node);
  field("lanes", function.lanes);
  field("max_lanes", function.max_lanes);
  field("has_acs_redirect", function.has_acs_redirect);
  field("is_translated", function.is_translated);
  field("max_read_request_bytes", function.max_read_request_bytes);
}

void fields(Is<model::Machine> auto& machine, auto& field) {
  field("product", machine.product);
  field("kernel", machine.kernel);
  field("architecture", machine.architecture);
  field("is_virtual", machine.is_virtual);
  field("numa_nodes", machine.numa_nodes);
  field("gpu_driver", machine.gpu_driver);
  field("is_gpu_driver_open", machine.is_gpu_driver_open);
  field("has_peer_memory", machine.has_peer_memory);
  field("nccl_traffic_class", machine.nccl_traffic_class);
}

void fields(Is<model::Host::LockedMemory> auto& memory, auto& field) {
  field("limit_bytes", memory.limit_bytes);
  field("is_of_root", memory.is_of_root);
  field("is_under_slurm", memory.is_under_slurm);
}

void fields(Is<model::Unread> auto& unread, auto& field) {
  field("part", unread.part);
  field("reason", unread.reason);
}

/// All but the name and the time, which each line has.
void fields(Is<model::HostSnapshot> auto& snapshot, auto& field) {
  field("booted", snapshot.clock.booted);
  field("boot_id", snapshot.clock.boot_id);
  field("machine", snapshot.host.machine);
  field("locked_memory", snapshot.host.locked_memory);
  field("unread", snapshot.host.unread);
  field("adapters", snapshot.host.adapters);
  field("lent_functions", snapshot.host.lent_functions);
  field("pci", snapshot.host.pci.functions);
  field("kernel_log", snapshot.kernel_log);
}

}  // namespace fabscope::host::snapshot
