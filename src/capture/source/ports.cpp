#include "capture/source/ports.h"

#include <fmt/format.h>

#include <filesystem>

namespace fabscope::capture {
namespace {

using model::CaptureMethod;
using model::CapturePort;
using model::HostAdapter;
using model::HostPort;
using model::LinkLayer;

/// Older kernels give such a device the driver of the network card under it.
bool is_software(const HostAdapter& adapter) {
  return adapter.driver.empty() || adapter.name.starts_with("rxe") || adapter.name.starts_with("siw") ||
         adapter.description == "rxe";
}

std::pair<std::optional<CaptureMethod>, std::string> method_for(const HostAdapter& adapter,
                                                                const HostPort& port) {
  if (port.link_layer == LinkLayer::omni_path) return {std::nullopt, "Omni-Path adapters have no sniffer"};
  if (is_software(adapter)) {
    if (port.interface.empty()) return {std::nullopt, "its network interface is unknown; give --interface"};
    return {CaptureMethod::interface, "its packets pass through " + port.interface};
  }
  const bool is_mlx5 = adapter.driver.starts_with("mlx5");
  if (is_mlx5 && port.link_layer == LinkLayer::infiniband)
    return {CaptureMethod::firmware, "needs --firmware, root and mstflint, and writes to the adapter"};
  if (is_mlx5) return {CaptureMethod::verbs, "a sniffer flow"};
  if (adapter.driver.starts_with("mlx4"))
    return {CaptureMethod::verbs, "a sniffer flow, which needs mlx4_core's log_num_mgm_entry_size=-1"};
  return {std::nullopt,
          fmt::format("the driver {} has no sniffer; capture on a switch's mirror port", adapter.driver)};
}

CapturePort capture_port(const HostAdapter& adapter, const HostPort& port) {
  constexpr std::array kLinkLayers{"InfiniBand", "Ethernet", "Omni-Path"};
  auto [method, note] = method_for(adapter, port);
  return {adapter.name,
          port.number,
          is_software(adapter) ? "software" : adapter.driver,
          kLinkLayers.at(static_cast<std::size_t>(port.link_layer)),
          port.interface.empty() ? std::nullopt : std::optional(port.interface),
          method,
          std::move(note),
          adapter.pcie ? std::optional(adapter.pcie->address) : std::nullopt};
}

Result<CapturePort> first_capturable(const model::Host& host, std::optional<unsigned> number) {
  for (const bool must_be_active : {true, false}) {
    for (const HostAdapter& adapter : host.adapters) {
      if (adapter.role == model::AdapterRole::planes) continue;
      for (const HostPort& port : adapter.ports) {
        if (number.value_or(port.number) == port.number && (port.is_active() || !must_be_active) &&
            method_for(adapter, port).first) {
          return capture_port(adapter, port);
        }
      }
    }
  }
  return fail("no port can be captured; see 'fabscope capture --list'");
}

/// VLANs and bonds show in the GID table, and IPoIB interfaces under the PCI device.
bool carries(const HostAdapter& adapter, const HostPort& port, const std::string& interface,
             const std::string& sysfs) {
  std::error_code unreadable;
  if (port.link_layer != LinkLayer::ethernet)
    return std::filesystem::exists(fmt::format("{}/{}/device/net/{}", sysfs, adapter.name, interface),
                                   unreadable);
  return port.interface == interface || port.physical_interface == interface ||
         std::ranges::count(port.members, interface, &model::BondMember::interface) > 0 ||
         (port.gids && std::ranges::count(*port.gids, interface, &model::GidEntry::interface) > 0);
}

}  // namespace

std::vector<CapturePort> capture_ports(const model::Host& host) {
  std::vector<CapturePort> ports;
  for (const HostAdapter& adapter : host.adapters) {
    for (const HostPort& port : adapter.ports) ports.push_back(capture_port(adapter, port));
  }
  return ports;
}

Result<CapturePort> choose_port(const model::Host& host, const std::optional<DeviceChoice>& choice) {
  if (host.adapters.empty()) return fail("found no RDMA device on this machine");
  if (!choice || choice->name.empty()) return first_capturable(host, choice ? choice->port : std::nullopt);

  std::vector<std::string> names;
  for (const CapturePort& port : capture_ports(host)) {
    names.push_back(port.name());
    if (port.device != choice->name || port.port != choice->port.value_or(1)) continue;
    if (!port.method) return fail("{} cannot be captured: {}", port.name(), port.note);
    return port;
  }
  return fail("there is no RDMA port {}:{}; this machine has {}", choice->name, choice->port.value_or(1),
              fmt::join(names, ", "));
}

std::optional<std::string> bypass_warning(const model::Host& host, const std::string& interface) {
  for (const HostAdapter& adapter : host.adapters) {
    for (const HostPort& port : adapter.ports) {
      if (is_software(adapter) || (interface != "any" && !carries(adapter, port, interface, host.source)))
        continue;
      const CapturePort tap = capture_port(adapter, port);
      return fmt::format("the RDMA traffic of {} bypasses the kernel and will not show on {}; {}", tap.name(),
                         interface, tap.method ? "for that, give --device " + tap.name() : tap.note);
    }
  }
  return std::nullopt;
}

}  // namespace fabscope::capture
