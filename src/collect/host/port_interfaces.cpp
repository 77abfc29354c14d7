#include "collect/host/port_interfaces.h"

#include <algorithm>

#include "base/text/text.h"

namespace fabscope::host {

std::vector<std::string> cabled_interfaces(const model::HostPort& port) {
  std::vector<std::string> names(port.members.size());
  std::ranges::transform(port.members, names.begin(), &model::BondMember::interface);
  // Soft-RoCE has no interface of its own, and runs on another card's.
  const std::string& own = port.physical_interface.empty() ? port.interface : port.physical_interface;
  if (names.empty() && !own.empty()) names.push_back(own);
  return names;
}

std::vector<std::string> all_interfaces(const SysfsFiles& files, const model::HostPort& port,
                                        const std::string& adapter, const std::string& net_class) {
  constexpr std::size_t kMaxInterfaces = 256;
  constexpr std::string_view kUpper = "upper_";
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    // A VRF only routes for its interfaces, and its addresses are its own.
    if (!name.empty() && names.size() < kMaxInterfaces && std::ranges::count(names, name) == 0 &&
        !contains(files.attribute(below(net_class, name + "/uevent")), "DEVTYPE=vrf"))
      names.push_back(name);
  };
  std::ranges::for_each(cabled_interfaces(port), add);
  add(port.interface);
  if (!port.is_ethernet()) {
    const std::string net = below(adapter, "device/net");
    for (const std::string& name : files.names_in(net)) {
      if (files.number_attribute(below(net, name + "/dev_port")).value_or(0) + 1 == port.number) add(name);
    }
  }
  for (std::size_t next = 0; next < names.size();) {
    const std::string folder = below(net_class, names[next++]);
    add(files.link_target(below(folder, "master")));
    for (const std::string& entry : files.names_in(folder)) {
      if (entry.starts_with(kUpper)) add(entry.substr(kUpper.size()));
    }
  }
  return names;
}

}  // namespace fabscope::host
