#include "collect/host/cabling.h"

#include <limits>

#include "collect/host/lldp.h"
#include "collect/host/module_eeprom.h"
#include "collect/host/port_interfaces.h"
#include "collect/host/side_by_side.h"
#include "collect/host/unread.h"

namespace fabscope::host {
namespace {

/// The kernel reads one module at a time, over a slow bus.
constexpr Duration kModulePatience = 8s;

struct PendingModule {
  model::HostPort* port = nullptr;
  std::string interface;
  bool has_link = false;
  bool is_hardware = false;
  std::future<tl::expected<modules::Module, std::errc>> result;
};

void start_modules(const model::HostAdapter& adapter, model::HostPort& port,
                   std::vector<PendingModule>& pending) {
  for (const std::string& interface : cabled_interfaces(port)) {
    const auto member = std::ranges::find(port.members, interface, &model::BondMember::interface);
    const bool is_up = member == port.members.end() || member->is_up;
    if (!is_up && port.is_active()) continue;
    const unsigned lanes = port.is_active() ? port.rate.lanes : 0;
    pending.push_back({&port, interface, port.is_active(), !adapter.driver.empty(),
                       start_detached([interface, lanes] { return read_module_of(interface, lanes); })});
  }
}

/// Empty if there is probably no module to read.
std::string why_no_module(const PendingModule& module, std::errc error) {
  if (error == std::errc::operation_not_permitted) return "reading them needs root or CAP_NET_ADMIN";
  if (error == std::errc::operation_not_supported)
    return module.is_hardware
               ? fmt::format("the kernel or the driver of {} cannot read its module", module.interface)
               : "";
  if (!module.has_link) return {};
  if (error == std::errc::bad_message)
    return fmt::format("the module of {} is of an unknown kind, or its checksums are wrong",
                       module.interface);
  return fmt::format("{}: {}", module.interface, std::make_error_code(error).message());
}

double least_light(const model::ModuleReadings& readings) {
  return readings.rx_dbm.values.empty() ? std::numeric_limits<double>::max()
                                        : std::ranges::min(readings.rx_dbm.values);
}

void keep_module(model::HostPort& port, modules::Module module, Time at) {
  if (port.physical && least_light(port.physical->module) <= least_light(module.readings)) return;
  port.cable = std::move(module.identity);
  port.physical = {.from = {"ethtool", at}, .module = std::move(module.readings)};
}

OwnNames own_names(const model::Host& host) {
  const SysfsFiles& files = mounted_files();
  OwnNames own;
  for (const std::string& name : {files.attribute("/proc/sys/kernel/hostname"), host.name.value_or("")})
    own.hosts.insert(name.substr(0, name.find('.')));
  own.hosts.erase("");
  for (const std::string& interface : files.names_in("/sys/class/net"))
    own.mac_addresses.insert(files.attribute(fmt::format("/sys/class/net/{}/address", interface)));
  return own;
}

void add_neighbours(const std::vector<model::HostPort*>& ports, const model::Host& host,
                    std::vector<model::Unread>& unread) {
  const Result<Neighbours> neighbours = ask_lldpd(own_names(host));
  if (!neighbours) return note_unread(unread, {"neighbours", neighbours.error().message});
  for (model::HostPort* port : ports) {
    for (const std::string& interface : cabled_interfaces(*port)) {
      if (const auto found = neighbours->find(interface); found != neighbours->end())
        port->neighbours.push_back(found->second);
    }
  }
}

}  // namespace

void add_cabling(model::Host& host, std::vector<model::Unread>& unread) {
  const auto deadline = std::chrono::steady_clock::now() + kModulePatience;
  std::vector<model::HostPort*> ethernet_ports;
  std::vector<PendingModule> pending;
  bool has_other_modules = false;
  for (model::HostAdapter& adapter : host.adapters) {
    if (!adapter.is_physical()) continue;
    for (model::HostPort& port : adapter.ports) {
      if (port.is_ethernet()) ethernet_ports.push_back(&port);
      if (adapter.is_virtual) continue;
      if (port.is_ethernet()) start_modules(adapter, port, pending);
      has_other_modules = has_other_modules || !port.is_ethernet();
    }
  }
  if (!ethernet_ports.empty()) add_neighbours(ethernet_ports, host, unread);

  for (PendingModule& module : pending) {
    auto result = result_by(module.result, deadline);
    if (!result) {
      note_unread(unread, {"modules", fmt::format("the driver of {} did not answer in {}", module.interface,
                                                  readable(kModulePatience))});
    } else if (*result) {
      keep_module(*module.port, std::move(**result), host.at);
    } else if (std::string reason = why_no_module(module, result->error()); !reason.empty()) {
      note_unread(unread, {"modules", std::move(reason)});
    }
  }
  if (has_other_modules)
    note_unread(unread, {"modules",
                         "the kernel reads only those of Ethernet ports; --mlxlink reads NVIDIA's others"});
}

}  // namespace fabscope::host
