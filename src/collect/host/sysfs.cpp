#include "collect/host/sysfs.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <set>

#include "collect/host/adapter_reader.h"
#include "collect/host/machine.h"
#include "collect/host/pci_tree.h"
#include "collect/host/settings.h"
#include "collect/host/side_by_side.h"
#include "collect/host/sysfs_files.h"
#include "model/counters/catalogue.h"
#include "model/naming.h"

namespace fabscope::host {
namespace {

using model::AdapterRole;
using model::HostAdapter;
using model::VerbsAccess;

constexpr const char* kDeviceClass = "/sys/class/infiniband";
constexpr Duration kPatience = 4s;

/// The folder of another class, beside /sys/class/infiniband.
std::string class_beside(const std::string& folder, std::string_view name) {
  return below(folder + "/..", name);
}

/// Slurm knows a node by the name before the first dot.
std::string short_name(const std::string& name) {
  return Address::parse(name) ? name : name.substr(0, name.find('.'));
}

/// With their names, PCI addresses and roles, none of which takes a firmware command.
std::vector<HostAdapter> list_adapters(const SysfsFiles& files, const std::string& folder) {
  std::vector<HostAdapter> adapters;
  bool hands_out_functions = false;
  for (const std::string& name : files.names_in(folder)) {
    const std::string own = below(folder, name);
    if (!files.is_folder(below(own, "ports")) && !files.is_listed(below(own, "node_guid"))) continue;
    HostAdapter& adapter = adapters.emplace_back(HostAdapter{.name = name});
    adapter.pci_address = files.pci_address_of(below(own, "device"));
    if (name.starts_with("smi")) {
      adapter.role = AdapterRole::planes;
    } else if (files.is_listed(below(own, "device/physfn")) || files.is_listed(below(own, "device/sfnum"))) {
      adapter.role = AdapterRole::virtual_function;
      adapter.is_virtual = true;
    }
    hands_out_functions = hands_out_functions || adapter.is_physical() ||
                          !files.names_in(below(own, "device/physfn/net")).empty();
  }
  // A container that sees nothing but virtual functions was given them, and depends on them.
  for (HostAdapter& adapter : adapters) {
    if (!hands_out_functions && adapter.role == AdapterRole::virtual_function)
      adapter.role = AdapterRole::physical;
  }
  return adapters;
}

void note_verbs_access(const SysfsFiles& files, std::vector<HostAdapter>& adapters, const std::string& folder,
                       bool is_live) {
  const std::string verbs_class = class_beside(folder, "infiniband_verbs");
  std::map<std::string, std::string> device_files;
  for (const std::string& name : files.names_in(verbs_class))
    device_files[files.attribute(below(verbs_class, name + "/ibdev"))] = name;
  device_files.erase("");
  for (HostAdapter& adapter : adapters) {
    if (const auto file = device_files.find(adapter.name); file != device_files.end()) {
      const bool opens =
          !is_live || ::access(below("/dev/infiniband", file->second).c_str(), R_OK | W_OK) == 0;
      adapter.verbs = opens ? VerbsAccess::present : VerbsAccess::no_device_file;
    } else if (!device_files.empty() || is_live) {
      // A saved tree may simply lack the class.
      adapter.verbs = files.is_folder(verbs_class) ? VerbsAccess::not_registered : VerbsAccess::no_module;
    }
  }
}

/// A virtual function that is asked about by name is judged like any adapter.
void keep_chosen(std::vector<HostAdapter>& adapters, const model::Host& host) {
  std::erase_if(adapters, [&](const HostAdapter& adapter) { return !host.is_chosen(adapter.name); });
  for (HostAdapter& adapter : adapters) {
    if (adapter.role == AdapterRole::virtual_function &&
        std::ranges::count(host.chosen, adapter.name, &DeviceChoice::name) > 0)
      adapter.role = AdapterRole::physical;
  }
}

void keep_chosen_ports(model::Host& host, std::vector<model::Problem>& problems) {
  for (HostAdapter& adapter : host.adapters)
    std::erase_if(adapter.ports,
                  [&](const auto& port) { return !host.is_chosen(adapter.name, port.number); });
  for (const DeviceChoice& choice : host.chosen) {
    const auto is_it = [&](const HostAdapter& adapter) {
      return (choice.name.empty() || adapter.name == choice.name) &&
             (!choice.port || std::ranges::count(adapter.ports, *choice.port, &model::HostPort::number) > 0);
    };
    if (std::ranges::none_of(host.adapters, is_it))
      problems.push_back({host.source, "has no RDMA device " + choice.text()});
  }
  // An adapter that lacks only the chosen port is not one without ports.
  std::erase_if(host.adapters, [&](const HostAdapter& adapter) {
    return adapter.ports.empty() && !adapter.has_timed_out && !host.is_chosen(adapter.name, UINT32_MAX);
  });
}

/// Some cards show only on the PCI bus: one that was lent to a guest or a container, and one that its driver
/// gave up on. The second is known by having the chip of a working adapter.
void add_cards_on_bus(const SysfsFiles& files, model::Host& host, const std::string& folder) {
  if (!host.chosen.empty()) return;
  const auto chip_of = [&](const std::string& device) {
    return files.attribute(below(device, "vendor")) + files.attribute(below(device, "device"));
  };
  std::set<std::string> chips;
  std::set<std::string> seen;
  for (const HostAdapter& adapter : host.adapters) {
    seen.insert(adapter.pci_address);
    if (adapter.is_physical() && adapter.pcie && !adapter.pci_id.empty())
      chips.insert(chip_of(below(folder, adapter.name + "/device")));
  }
  const std::string bus = class_beside(folder, "../bus/pci/devices");
  for (const std::string& address : files.names_in(bus)) {
    const std::string device = below(bus, address);
    if (seen.contains(address) || files.is_listed(below(device, "physfn"))) continue;
    const std::string driver = files.link_target(below(device, "driver"));
    // The folder stays, and looks empty, while another namespace has the device.
    const std::string devices = below(device, "infiniband");
    if (driver.ends_with("vfio-pci") || driver.ends_with("vfio_pci") ||
        (files.is_listed(devices) && files.names_in(devices).empty())) {
      host.lent_functions.push_back(address);
    } else if (!files.is_listed(below(device, "driver")) && !chips.empty() &&
               chips.contains(chip_of(device))) {
      host.adapters.push_back({.name = address, .pci_address = address});
    }
  }
}

/// Each counter of a real adapter is a firmware command, so the adapters are read side by side.
model::Host read_class(const SysfsFiles& files, const std::string& folder, bool is_live, const Scope& scope,
                       std::vector<model::Problem>& problems) {
  constexpr std::size_t kMaxAdapters = 1024;
  constexpr std::ptrdiff_t kMaxFunctionsCompared = 64;
  model::Host host{.source = folder, .at = std::chrono::system_clock::now(), .chosen = scope.devices};
  host.adapters = list_adapters(files, folder);
  keep_chosen(host.adapters, host);
  note_verbs_access(files, host.adapters, folder, is_live);
  const bool reads_everything = scope.depth == Scope::Depth::everything;
  const bool reads_functions =
      reads_everything || (scope.depth == Scope::Depth::transport &&
                           std::ranges::count(host.adapters, AdapterRole::virtual_function,
                                              &HostAdapter::role) <= kMaxFunctionsCompared);

  std::vector<std::pair<HostAdapter*, std::future<HostAdapter>>> readings;
  std::size_t count = 0;
  for (HostAdapter& adapter : host.adapters) {
    if (adapter.role == AdapterRole::virtual_function && !reads_functions) continue;
    if (++count > kMaxAdapters) {
      problems.push_back({host.source, "only the first 1,024 adapters were read"});
      host.adapters.resize(static_cast<std::size_t>(&adapter - host.adapters.data()));
      break;
    }
    const AdapterReader reader{files, below(folder, adapter.name), class_beside(folder, "net"), is_live,
                               reads_everything};
    if (!files.may_block()) {
      adapter = reader.read(adapter);
      continue;
    }
    readings.emplace_back(&adapter, start_detached([reader, adapter] { return reader.read(adapter); }));
  }
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto& [adapter, reading] : readings) {
    if (std::optional<HostAdapter> read = result_by(reading, deadline)) {
      *adapter = std::move(*read);
    } else {
      adapter->has_timed_out = true;
      problems.push_back({adapter->name, "its driver did not answer in " + readable(kPatience)});
    }
  }
  keep_chosen_ports(host, problems);
  add_cards_on_bus(files, host, folder);
  return host;
}

void add_setup(const SysfsFiles& files, const std::string& sys, const std::string& devices, bool is_live,
               model::Host& host) {
  std::vector<std::string> cards;
  for (const HostAdapter& adapter : host.adapters) {
    if (adapter.is_physical()) cards.push_back(adapter.pci_address);
  }
  host.pci = read_pci_tree(files, sys, cards);
  host.machine = read_machine(files, sys);
  add_settings(files, devices, is_live, host, host.unread);
}

/// Where /sys is in a copy whose RDMA devices are in `devices`. A host without any lacks that folder.
std::string sys_in(const SysfsFiles& files, const std::string& folder, const std::string& devices) {
  for (const std::string& sys : {below(folder, "sys"), folder}) {
    if (files.is_folder(below(sys, "class"))) return sys;
  }
  return devices + "/../..";
}

}  // namespace

model::Host read_this_machine(std::vector<model::Problem>& problems, const Scope& scope) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment
  const char* slurm_name = std::getenv("SLURMD_NODENAME");
  const bool is_under_slurm = slurm_name != nullptr && *slurm_name != '\0';

  const SysfsFiles& files = mounted_files();
  model::Host host = read_class(files, kDeviceClass, true, scope, problems);
  host.name = is_under_slurm ? slurm_name : short_name(files.attribute("/proc/sys/kernel/hostname"));
  host.locked_memory = {limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional(limit.rlim_cur),
                        ::geteuid() == 0, is_under_slurm};
  if (scope.with_setup) add_setup(files, "/sys", kDeviceClass, true, host);
  return host;
}

model::Host read_saved_tree(const std::string& folder, std::vector<model::Problem>& problems,
                            const Scope& scope, const SysfsFiles& files) {
  if (!files.is_folder(folder)) {
    problems.push_back({folder, "is not a folder"});
    return {.source = folder};
  }
  std::string devices = folder;
  for (const char* path : {"infiniband", "class/infiniband", "sys/class/infiniband"}) {
    if (files.is_folder(below(folder, path)))
      devices = folder.ends_with('/') ? folder + path : below(folder, path);
  }
  model::Host host = read_class(files, devices, false, scope, problems);
  if (scope.with_setup) add_setup(files, sys_in(files, folder, devices), devices, false, host);
  for (const std::string& name : files.names_in(devices)) {
    const std::string entry = below(devices, name);
    if (!files.is_folder(entry) && !files.link_target(entry).empty())
      problems.push_back(
          {entry, "is a link that leads nowhere; save the tree together with its 'devices' folder"});
  }
  for (const HostAdapter& adapter : host.adapters) {
    if (const auto name = model::host_in(adapter.description); name && !host.name)
      host.name = short_name(*name);
  }
  return host;
}

model::NamedCounters read_port_counters(const std::string& device, unsigned port) {
  const SysfsFiles& files = mounted_files();
  const AdapterReader reader{files, below(kDeviceClass, device), class_beside(kDeviceClass, "net"), true};
  model::NamedCounters counters =
      reader
          .read_port({.name = device, .pci_address = files.pci_address_of(below(reader.folder, "device"))},
                     port)
          .counters;
  counters.erase_if(
      [](const auto& counter) { return model::role_of(counter.first) == model::Role::received_frames; });
  return counters;
}

}  // namespace fabscope::host
