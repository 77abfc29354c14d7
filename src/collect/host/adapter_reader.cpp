#include "collect/host/adapter_reader.h"

#include "base/text/parse.h"
#include "collect/host/attributes.h"
#include "collect/host/interfaces.h"
#include "collect/host/sysfs_files.h"
#include "model/counters/catalogue.h"

namespace fabscope::host {
namespace {

using model::HostAdapter;
using model::HostPort;
using model::LinkLayer;

std::optional<model::PcieLink> read_pcie_link(const SysfsFiles& files, const std::string& address,
                                              const std::string& device) {
  const model::PcieLink link{address, files.number_attribute(below(device, "current_link_width")).value_or(0),
                             files.number_attribute(below(device, "max_link_width")).value_or(0),
                             leading_number(files.attribute(below(device, "current_link_speed"))).value_or(0),
                             leading_number(files.attribute(below(device, "max_link_speed"))).value_or(0)};
  // A virtual function has no link of its own, and reports a width of 0, 63 or 255.
  constexpr unsigned kWidest = 32;
  if (link.lanes == 0 || link.lanes > kWidest || link.max_lanes > kWidest) return std::nullopt;
  return link;
}

void add_pcie_path(const SysfsFiles& files, HostAdapter& adapter, const std::string& device) {
  adapter.pcie = read_pcie_link(files, adapter.pci_address, device);
  if (!adapter.pcie) return;
  for (const auto& [address, folder] : files.pci_functions_of(device)) {
    if (address != adapter.pci_address)
      adapter.bridges.push_back(read_pcie_link(files, address, folder).value_or(model::PcieLink{address}));
  }
}

/// The kernel fills the lowest free entry, so a long gap is the end of what this namespace has. Other
/// namespaces' entries read as empty, so with `seeks_address` no gap ends the search before one is found.
std::optional<std::vector<model::GidEntry>> read_gids(const SysfsFiles& files, const std::string& port,
                                                      bool seeks_address) {
  constexpr unsigned kLongestGap = 32;
  constexpr unsigned kMaxEntries = 4096;
  const SysfsFiles::Folder table = files.open_folder(below(port, "gids"));
  if (!table) return std::nullopt;
  std::vector<model::GidEntry> entries;
  for (unsigned index = 0, end = kLongestGap; index < std::min(end, kMaxEntries); ++index) {
    const std::string name = std::to_string(index);
    const std::string text = table(name);
    const auto address = gid_in_use(text);
    if (address) {
      entries.push_back({index, *address, files.attribute(below(port, "gid_attrs/types/" + name)),
                         files.attribute(below(port, "gid_attrs/ndevs/" + name))});
      seeks_address = seeks_address && !entries.back().is_routable();
    }
    if (address || (seeks_address && !text.empty())) end = index + 1 + kLongestGap;
  }
  return entries;
}

void add_counter(HostPort& port, const std::string& name, const std::string& text) {
  // No port has counted so far. Some firmware gives a small negative number.
  constexpr std::uint64_t kImpossible = UINT64_MAX - UINT32_MAX;
  const std::uint64_t value = whole_number(text).value_or(kImpossible);
  if (value < kImpossible) port.counters[name] = value;
  if (value >= kImpossible) port.unreadable_counters.push_back(name);
}

template <typename IsWanted>
void add_counters(const SysfsFiles& files, HostPort& port, const std::string& folder, IsWanted is_wanted) {
  const SysfsFiles::Folder counters = files.open_folder(folder);
  if (!counters) return;
  for (const std::string& name : files.names_in(folder)) {
    if (name != "lifespan" && is_wanted(name)) add_counter(port, name, counters(name));
  }
}

/// A reload of the driver makes the device and its network interfaces anew, and the kernel numbers both.
std::uint64_t generation_of(const SysfsFiles& files, const std::string& folder) {
  if (const std::uint64_t inode = files.sysfs_inode(folder)) return inode;
  const std::string net = below(folder, "device/net");
  const std::vector<std::string> names = files.names_in(net);
  return names.empty() ? 0 : files.number_attribute(below(net, names.front() + "/ifindex")).value_or(0);
}

/// Its link is its parent's, so only its own transport is of interest.
void add_transport_counters(const SysfsFiles& files, HostPort& port, const std::string& folder) {
  using model::Role;
  add_counters(files, port, below(folder, "counters"),
               [](const std::string& name) { return model::role_of(name) == Role::rdma_packets; });
  add_counters(files, port, below(folder, "hw_counters"),
               [](const std::string& name) { return model::role_of(name) != Role::none; });
}

}  // namespace

HostAdapter AdapterReader::read(HostAdapter adapter) const {
  const std::string device = below(folder, "device");
  adapter.guid = Guid::parse(files.attribute(below(folder, "node_guid"))).value_or(Guid{});
  adapter.generation = generation_of(files, folder);
  adapter.driver = files.link_target(below(device, "driver"));
  if (reads_everything || adapter.role != model::AdapterRole::virtual_function) {
    adapter.description = files.attribute(below(folder, "node_desc"));
    adapter.model = files.attribute(below(folder, "hca_type"));
    adapter.board = files.attribute(below(folder, "board_id"));
    adapter.firmware = files.attribute(below(folder, "fw_ver"));
    adapter.system_guid = Guid::parse(files.attribute(below(folder, "sys_image_guid"))).value_or(Guid{});
    adapter.pci_id = files.attribute(below(device, "device"));
    add_pcie_path(files, adapter, device);
  }
  for (const std::string& name : files.names_in(below(folder, "ports"))) {
    if (const auto number = parse_count(name, 0, UINT32_MAX))
      adapter.ports.push_back(read_port(adapter, static_cast<unsigned>(*number)));
  }
  return adapter;
}

HostPort AdapterReader::read_port(const HostAdapter& adapter, unsigned number) const {
  const std::string own = below(folder, "ports/" + std::to_string(number));
  HostPort port{.number = number, .state = state_name(files.attribute(below(own, "state")))};
  if (model::is_omni_path_device(adapter.name, adapter.driver)) port.link_layer = LinkLayer::omni_path;
  if (files.attribute(below(own, "link_layer")) == "Ethernet") port.link_layer = LinkLayer::ethernet;
  if (!reads_everything && !adapter.is_physical()) {
    if (port.is_active() && adapter.role == model::AdapterRole::virtual_function)
      add_transport_counters(files, port, own);
    return port;
  }

  port.physical_state = state_name(files.attribute(below(own, "phys_state")));
  std::tie(port.rate, port.bits_per_second) = port_rate(files.attribute(below(own, "rate")));
  if (reads_everything || !port.is_ethernet())
    port.lid = {files.number_attribute(below(own, "lid")).value_or(0)};
  if (!port.is_ethernet()) port.manager_lid = {files.number_attribute(below(own, "sm_lid")).value_or(0)};
  port.gids = read_gids(files, own, port.is_ethernet() && port.is_active() && adapter.is_physical());
  add_counters(files, port, below(own, "counters"), [&](const std::string& name) {
    return reads_everything || !(name.starts_with("unicast_") || name.starts_with("multicast_"));
  });
  // One firmware command gives all of these.
  add_counters(files, port, below(own, "hw_counters"), [](const std::string&) { return true; });
  // Older vendor drivers keep their 64-bit counters apart.
  for (const std::string& name : files.names_in(below(own, "counters_ext"))) {
    if (name.ends_with("_64"))
      add_counter(port, name.substr(0, name.size() - 3), files.attribute(below(own, "counters_ext/" + name)));
  }
  if (port.is_ethernet()) add_interfaces(files, port, adapter, folder, net_class, is_live);
  return port;
}

}  // namespace fabscope::host
