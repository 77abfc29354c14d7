#include "topology/plan/devices.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <unordered_set>

#include "base/text/text.h"
#include "topology/directory.h"

namespace fabscope::topology {
namespace {

using Device = PlanDevices::Device;

/// No host has more ports on one fabric, or numbers them higher.
constexpr unsigned kMaxHostPorts = 32;
/// A host whose ports are only numbered is not expected to have more.
constexpr unsigned kMaxNumberedHostPorts = 16;

/// A few hosts on as many rails have the shape of a few switches above as many hosts, and only this tells
/// them apart.
bool is_named_as_adapter(const PortName& port) {
  return port.form == PortName::Form::name && is_adapter_name(port.label);
}

bool is_undecided(const Device& device) { return device.role == DeviceRole::unknown; }

/// From 1 up, as a host's would be.
bool has_first_port_numbers(const Device& device) {
  return device.highest_port <= std::max(2U, device.cables) && device.cables <= kMaxNumberedHostPorts;
}

}  // namespace

PlanDevices::PlanDevices(const std::vector<PlannedCable>& plan,
                         const std::function<DeviceRole(const std::string&)>& known_role) {
  list_devices(plan);
  for (const PlannedCable& cable : plan) add_cable(cable);
  for (Device& device : devices_) {
    std::ranges::sort(device.neighbours);
    device.neighbours.erase(std::ranges::unique(device.neighbours).begin(), device.neighbours.end());
  }
  for (Device& device : devices_) {
    if (device.stated_role != DeviceRole::unknown) device.role = device.stated_role;
    if (const DeviceRole known = known_role(device.name); known != DeviceRole::unknown) device.role = known;
    if (!is_undecided(device)) continue;
    // A host may be called "tor-gpu01" or "core7", which counts for less than its adapters and its place.
    const auto is_larger = [&](std::uint32_t other) {
      return devices_[other].neighbours.size() > device.neighbours.size();
    };
    const bool is_plainly_host = device.has_adapter_port && std::ranges::all_of(device.neighbours, is_larger);
    if (std::max(device.cables, device.highest_port) > kMaxHostPorts ||
        (!is_plainly_host && is_switch_name(without_domains(device.name)))) {
      device.role = DeviceRole::switch_device;
    } else if (device.has_adapter_port) {
      device.role = DeviceRole::host;
    }
  }
  make_neighbours_of_hosts_switches();
  find_switches_by_shape();
  settle_the_rest();
}

std::uint32_t PlanDevices::index_of(const std::string& name) const { return by_spelling_.at(name); }

void PlanDevices::list_devices(const std::vector<PlannedCable>& plan) {
  std::vector<std::string_view> spellings;
  std::unordered_set<std::string_view> seen;
  for (const PlannedCable& cable : plan) {
    for (const PlannedEnd& end : cable.ends) {
      if (seen.insert(end.node).second) spellings.emplace_back(end.node);
    }
  }
  // "sw1.east" and "sw1.west" are two devices, so a domain is dropped only where a name has just one.
  std::unordered_map<std::string, std::set<std::string>> full_names;
  for (const std::string_view spelling : spellings) {
    const std::string name = lower_case(spelling);
    if (const std::string plain = without_domains(name); plain != name) full_names[plain].insert(name);
  }
  std::unordered_map<std::string, std::uint32_t> by_name;
  for (const std::string_view spelling : spellings) {
    const std::string name = lower_case(spelling);
    const std::string plain = without_domains(name);
    const bool is_one = plain != name && full_names[plain].size() == 1;
    const auto [known, is_new] =
        by_name.try_emplace(is_one ? plain : name, static_cast<std::uint32_t>(devices_.size()));
    if (is_new) devices_.push_back({std::string(spelling)});
    by_spelling_.emplace(spelling, known->second);
  }
}

void PlanDevices::add_cable(const PlannedCable& cable) {
  const std::array ports{port_name(cable.ends[0]), port_name(cable.ends[1])};
  if (!ports[0] || !ports[1]) return;
  for (const std::size_t side : {0U, 1U}) {
    const PlannedEnd& end = cable.ends.at(side);
    const PortName& port = *ports.at(side);
    Device& device = devices_[index_of(end.node)];
    device.neighbours.push_back(index_of(cable.ends.at(1 - side).node));
    // An export of all ports lists each cable from both ends.
    if (port.form == PortName::Form::none || device.ports.insert(lower_case(end.port)).second)
      ++device.cables;
    std::string style = lower_case(port.label);
    std::erase_if(style, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    if (port.form != PortName::Form::none) device.port_styles.insert(std::move(style));
    if (port.form == PortName::Form::number) device.highest_port = std::max(device.highest_port, port.number);
    if (is_named_as_adapter(port))
      (is_named_as_adapter(*ports.at(1 - side)) ? device.has_port_like_its_peers : device.has_adapter_port) =
          true;
    if (end.stated != DeviceRole::unknown) device.stated_role = end.stated;
    if (end.column == DeviceRole::host) device.is_in_host_column = true;
    if (port.is_description && is_undecided(device)) device.role = DeviceRole::host;
    if (port.form == PortName::Form::blade || end.column == DeviceRole::switch_device)
      device.role = DeviceRole::switch_device;
  }
}

void PlanDevices::make_neighbours_of_hosts_switches() {
  for (const Device& device : devices_) {
    if (device.role != DeviceRole::host) continue;
    for (const std::uint32_t neighbour : device.neighbours) {
      if (is_undecided(devices_[neighbour])) devices_[neighbour].role = DeviceRole::switch_device;
    }
  }
}

/// Every cable has a switch at one end. Where neither is known to be one, it is that with more neighbours.
void PlanDevices::find_switches_by_shape() {
  const auto size = [&](std::uint32_t index) {
    return std::pair(devices_[index].neighbours.size(), devices_[index].highest_port);
  };
  std::vector<std::uint32_t> order(devices_.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, std::greater(), size);
  for (const std::uint32_t index : order) {
    Device& device = devices_[index];
    const bool is_end_of_chain = device.neighbours.size() < 2 && has_first_port_numbers(device);
    if (is_undecided(device) && !is_end_of_chain &&
        std::ranges::any_of(device.neighbours,
                            [&](std::uint32_t other) { return is_undecided(devices_[other]); }))
      device.role = DeviceRole::switch_device;
  }
}

/// The remaining devices are cabled only to switches, as both hosts and spines are.
void PlanDevices::settle_the_rest() {
  std::set<std::string> switch_styles;
  std::map<std::vector<std::uint32_t>, std::size_t> cabled_alike;
  for (const Device& device : devices_) {
    if (device.role == DeviceRole::switch_device)
      switch_styles.insert(device.port_styles.begin(), device.port_styles.end());
    if (is_undecided(device)) ++cabled_alike[device.neighbours];
  }
  std::vector<Device*> on_rails;
  for (Device& device : devices_) {
    if (!is_undecided(device)) continue;
    const auto is_a_switchs = [&](const std::string& style) { return switch_styles.contains(style); };
    const bool has_numbers = device.port_styles.contains("");
    const bool has_switch_style = !has_numbers && std::ranges::any_of(device.port_styles, is_a_switchs);
    const bool is_small = device.cables <= 2 && device.highest_port <= 2;
    const bool is_host =
        has_numbers
            ? is_small || (device.is_in_host_column && has_first_port_numbers(device))
            : !has_switch_style || device.is_in_host_column || (is_small && device.has_port_like_its_peers);
    device.role = is_host ? DeviceRole::host : DeviceRole::switch_device;
    if (!is_host && has_first_port_numbers(device) &&
        cabled_alike[device.neighbours] > device.neighbours.size())
      on_rails.push_back(&device);
  }
  // More devices on the same few switches than there are switches are hosts on rails, unless the plan has
  // more hosts elsewhere.
  if (std::ssize(on_rails) <= std::ranges::count(devices_, DeviceRole::host, &Device::role)) return;
  for (Device* device : on_rails) device->role = DeviceRole::host;
}

}  // namespace fabscope::topology
