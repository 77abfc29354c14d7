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

std::optional<model::PcieLink> read_pcie_link(const std::string& address, const std::string& device) {
  const model::PcieLink link{address, number_attribute(below(device, "current_link_width")).value_or(0),
                             number_attribute(below(device, "max_link_width")).value_or(0),
                             leading_number(attribute(below(device, "current_link_speed"))).value_or(0),
                             leading_number(attribute(below(device, "max_link_speed"))).value_or(0)};
  // A virtual function has no link of its own, and reports a width of 0, 63 or 255.
  constexpr unsigned kWidest = 32;
  if (link.lanes == 0 || link.lanes > kWidest || link.max_lanes > kWidest) return std::nullopt;
  return link;
}

void add_pcie_path(HostAdapter& adapter, const std::string& device) {
  adapter.pcie = read_pcie_link(adapter.pci_address, device);
  if (!adapter.pcie) return;
  for (const auto& [address, folder] : pci_functions_of(device)) {
    if (address != adapter.pci_address)
      adapter.bridges.push_back(read_pcie_link(address, folder).value_or(model::PcieLink{address}));
  }
}

/// The kernel fills the lowest free entry, so a long gap is the end of what this namespace has. Other
/// namespaces' entries read as empty, so with `seeks_address` no gap ends the search before one is found.
std::optional<std::vector<model::GidEntry>> read_gids(const std::string& port, bool seeks_address) {
  constexpr unsigned kLongestGap = 32;
  constexpr unsigned kMaxEntries = 4096;
  const Descriptor table = open_folder(below(port, "gids"));
  if (!table) return std::nullopt;
  std::vector<model::GidEntry> entries;
  for (unsigned index = 0, end = kLongestGap; index < std::min(end, kMaxEntries); ++index) {
    const std::string name = std::to_string(index);
    const std::string text = attribute(table, name);
    const auto address = gid_in_use(text);
    if (address) {
      entries.push_back({index, *address, attribute(below(port, "gid_attrs/types/" + name)),
                         attribute(below(port, "gid_attrs/ndevs/" + name))});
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
void add_counters(HostPort& port, const std::string& folder, IsWanted is_wanted) {
  const Descriptor files = open_folder(folder);
  for (const std::string& name : names_in(folder)) {
    if (name != "lifespan" && is_wanted(name)) add_counter(port, name, attribute(files, name));
  }
}

/// A reload of the driver makes the device and its network interfaces anew, and the kernel numbers both.
std::uint64_t generation_of(const std::string& folder) {
  if (const std::uint64_t inode = sysfs_inode(folder)) return inode;
  const std::string net = below(folder, "device/net");
  const std::vector<std::string> names = names_in(net);
  return names.empty() ? 0 : number_attribute(below(net, names.front() + "/ifindex")).value_or(0);
}

/// Its link is its parent's, so only its own transport is of interest.
void add_transport_counters(HostPort& port, const std::string& folder) {
  using model::Role;
  add_counters(port, below(folder, "counters"),
               [](const std::string& name) { return model::role_of(name) == Role::rdma_packets; });
  add_counters(port, below(folder, "hw_counters"),
               [](const std::string& name) { return model::role_of(name) != Role::none; });
}

}  // namespace

HostAdapter AdapterReader::read(HostAdapter adapter) const {
  const std::string device = below(folder, "device");
  adapter.guid = Guid::parse(attribute(below(folder, "node_guid"))).value_or(Guid{});
  adapter.generation = generation_of(folder);
  adapter.driver = link_target(below(device, "driver"));
  if (reads_everything || adapter.role != model::AdapterRole::virtual_function) {
    adapter.description = attribute(below(folder, "node_desc"));
    adapter.model = attribute(below(folder, "hca_type"));
    adapter.board = attribute(below(folder, "board_id"));
    adapter.system_guid = Guid::parse(attribute(below(folder, "sys_image_guid"))).value_or(Guid{});
    adapter.pci_id = attribute(below(device, "device"));
    add_pcie_path(adapter, device);
  }
  for (const std::string& name : names_in(below(folder, "ports"))) {
    if (const auto number = parse_count(name, 0, UINT32_MAX))
      adapter.ports.push_back(read_port(adapter, static_cast<unsigned>(*number)));
  }
  return adapter;
}

HostPort AdapterReader::read_port(const HostAdapter& adapter, unsigned number) const {
  const std::string files = below(folder, "ports/" + std::to_string(number));
  HostPort port{.number = number, .state = state_name(attribute(below(files, "state")))};
  if (model::is_omni_path_device(adapter.name, adapter.driver)) port.link_layer = LinkLayer::omni_path;
  if (attribute(below(files, "link_layer")) == "Ethernet") port.link_layer = LinkLayer::ethernet;
  if (!reads_everything && !adapter.is_physical()) {
    if (port.is_active() && adapter.role == model::AdapterRole::virtual_function)
      add_transport_counters(port, files);
    return port;
  }

  port.physical_state = state_name(attribute(below(files, "phys_state")));
  std::tie(port.rate, port.bits_per_second) = port_rate(attribute(below(files, "rate")));
  if (reads_everything || !port.is_ethernet()) port.lid = {number_attribute(below(files, "lid")).value_or(0)};
  if (!port.is_ethernet()) port.manager_lid = {number_attribute(below(files, "sm_lid")).value_or(0)};
  port.gids = read_gids(files, port.is_ethernet() && port.is_active() && adapter.is_physical());
  add_counters(port, below(files, "counters"), [&](const std::string& name) {
    return reads_everything || !(name.starts_with("unicast_") || name.starts_with("multicast_"));
  });
  // One firmware command gives all of these.
  add_counters(port, below(files, "hw_counters"), [](const std::string&) { return true; });
  // Older vendor drivers keep their 64-bit counters apart.
  for (const std::string& name : names_in(below(files, "counters_ext"))) {
    if (name.ends_with("_64"))
      add_counter(port, name.substr(0, name.size() - 3), attribute(below(files, "counters_ext/" + name)));
  }
  if (port.is_ethernet()) add_interfaces(port, adapter, folder, net_class, is_live);
  return port;
}

}  // namespace fabscope::host
