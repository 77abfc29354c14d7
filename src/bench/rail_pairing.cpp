#include "bench/rail_pairing.h"

#include <fmt/format.h>

#include <algorithm>

namespace fabscope::bench {
namespace {

std::vector<DeviceChoice> active_among(std::span<const ListedPort> ports) {
  std::vector<DeviceChoice> active;
  for (const ListedPort& port : ports) {
    if (port.is_active) active.push_back({port.device, port.number});
  }
  return active;
}

auto find_choice(const std::vector<DeviceChoice>& ports, const DeviceChoice& choice) {
  return std::ranges::find_if(ports, [&](const DeviceChoice& port) {
    return port.name == choice.name && (!choice.port || port.port == choice.port);
  });
}

std::string names_of_ports(const std::vector<DeviceChoice>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &DeviceChoice::text);
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

Result<std::vector<Rail>> pair_rails(std::span<const DeviceChoice> wanted, std::span<const ListedPort> client,
                                     std::span<const ListedPort> server) {
  const std::vector<DeviceChoice> ours = active_among(client);
  const std::vector<DeviceChoice> theirs = active_among(server);
  std::vector<DeviceChoice> ports(wanted.begin(), wanted.end());
  if (wanted.empty()) ports = ours;
  const auto has_namesake = [&](const DeviceChoice& port) {
    return std::ranges::count(server, port.name, &ListedPort::device) > 0;
  };
  const bool is_in_order = ours.size() == theirs.size() && !std::ranges::all_of(ours, has_namesake);
  if (!is_in_order && std::ranges::none_of(ports, has_namesake)) {
    return fail("the active ports match neither by name nor in number: the client has {}, and the server {}",
                names_of_ports(ours), names_of_ports(theirs));
  }
  for (const DeviceChoice& port : theirs) {
    if (wanted.empty() && !is_in_order && find_choice(ours, port) == ours.end()) ports.push_back(port);
  }
  if (ports.size() > kMaxRails)
    return fail("there are {} rails, and the limit is {}", ports.size(), kMaxRails);
  std::vector<Rail> rails;
  for (const DeviceChoice& port : ports) {
    const auto place = static_cast<std::size_t>(find_choice(ours, port) - ours.begin());
    rails.push_back({port, is_in_order && place < theirs.size() ? theirs[place] : port});
  }
  return rails;
}

}  // namespace fabscope::bench
