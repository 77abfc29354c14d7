#include "collect/host/interfaces.h"

#include <net/if.h>

#include "base/text/parse.h"
#include "collect/host/ethtool.h"
#include "collect/host/sysfs_files.h"
#include "model/counters/catalogue.h"

namespace fabscope::host {
namespace {

class Interfaces {
 public:
  Interfaces(const SysfsFiles& files, std::string net_class, bool is_live)
      : files_(files), net_class_(std::move(net_class)), is_live_(is_live) {}

  [[nodiscard]] bool has(const std::string& name) const {
    return !name.empty() && name.find('/') == std::string::npos && files_.is_folder(below(net_class_, name));
  }

  [[nodiscard]] std::string file(const std::string& name, std::string_view leaf) const {
    return below(below(net_class_, name), leaf);
  }

  [[nodiscard]] std::vector<std::string> lower_than(const std::string& name) const {
    constexpr std::string_view kPrefix = "lower_";
    std::vector<std::string> lower;
    for (const std::string& entry : files_.names_in(below(net_class_, name))) {
      if (entry.starts_with(kPrefix)) lower.push_back(entry.substr(kPrefix.size()));
    }
    return lower;
  }

  /// A VRF enslaves an interface too, but only to route for it.
  [[nodiscard]] std::string master_of(const std::string& name) const {
    if (!files_.is_listed(file(name, "master")) ||
        files_.attribute(file(name, "master/uevent")).find("DEVTYPE=vrf") != std::string::npos)
      return {};
    const std::string master = files_.link_target(file(name, "master"));
    return master.empty() ? "master" : master;
  }

  /// Down through VLANs and the like, to a bond or to a card's own interface.
  [[nodiscard]] std::string base_of(std::string name) const {
    constexpr int kMaxDepth = 8;
    for (int depth = 0; depth < kMaxDepth && !is_bond(name); ++depth) {
      const std::vector<std::string> lower = lower_than(name);
      if (lower.size() != 1 || !has(lower.front())) break;
      name = lower.front();
    }
    return name;
  }

  [[nodiscard]] bool is_bond(const std::string& name) const {
    return has(name) && (files_.is_folder(file(name, "bonding")) || lower_than(name).size() > 1);
  }

  /// An adapter that bonds in hardware stands for the other functions of its card, which lose their devices.
  [[nodiscard]] bool is_bonded_by(const std::string& bond, const model::HostAdapter& adapter) const {
    if (adapter.name.find("bond") != std::string::npos) return true;
    bool has_other_function = false;
    for (const std::string& member : lower_than(bond)) {
      const auto functions = files_.pci_functions_of(below(net_class_, member));
      if (functions.empty()) return false;
      const auto& [address, folder] = functions.front();
      if (address == adapter.pci_address) continue;
      if (model::pci_slot(address) != model::pci_slot(adapter.pci_address) ||
          !files_.names_in(below(folder, "infiniband")).empty())
        return false;
      has_other_function = true;
    }
    return has_other_function;
  }

  [[nodiscard]] model::BondMember member(const std::string& name) const {
    const std::string status = files_.attribute(file(name, "bonding_slave/mii_status"));
    const std::string state = files_.attribute(file(name, "operstate"));
    const bool is_down =
        status == "down" || state.ends_with("down") || files_.attribute(file(name, "carrier")) == "0";
    model::BondMember member{name, !is_down};
    if (const auto megabits = files_.number_attribute(file(name, "speed"));
        !is_down && megabits > 0U && megabits != UINT32_MAX)
      member.bits_per_second = std::uint64_t{megabits.value_or(0)} * 1'000'000;
    return member;
  }

  [[nodiscard]] model::NamedCounters counters(const std::string& name) const {
    model::NamedCounters counters = is_live_ ? link_statistics(name, true) : model::NamedCounters();
    for (const std::string_view leaf :
         {"carrier_down_count", "statistics/rx_crc_errors", "statistics/rx_packets"}) {
      if (const auto value = whole_number(files_.attribute(file(name, leaf))))
        counters[std::string(leaf.substr(leaf.find('/') + 1))] = *value;
    }
    return counters;
  }

 private:
  const SysfsFiles& files_;
  std::string net_class_;
  bool is_live_;
};

/// Empty if the adapter has none in this namespace, or several that cannot be told apart.
std::string own_interface(const SysfsFiles& files, const std::string& folder, const model::HostPort& port,
                          const std::string& base) {
  const std::string net = below(folder, "device/net");
  std::vector<std::string> names = files.names_in(net);
  if (std::ranges::count(names, base) > 0) return base;
  if (names.size() > 1 || port.number > 1)
    std::erase_if(names, [&](const std::string& name) {
      return files.number_attribute(below(below(net, name), "dev_port")) != port.number - 1;
    });
  return names.size() == 1 ? names.front() : "";
}

}  // namespace

void add_interfaces(const SysfsFiles& files, model::HostPort& port, const model::HostAdapter& adapter,
                    const std::string& folder, const std::string& net_class, bool is_live) {
  const Interfaces net(files, net_class, is_live);
  if (port.gids && !port.gids->empty()) port.interface = port.gids->front().interface;
  if (port.interface.empty()) port.interface = files.attribute(below(folder, "parent"));
  const std::string base = net.has(port.interface) ? net.base_of(port.interface) : port.interface;
  port.physical_interface = own_interface(files, folder, port, base);
  if (port.interface.empty()) port.interface = port.physical_interface;
  if (!net.has(port.interface)) return;

  const std::string own = net.has(port.physical_interface) ? port.physical_interface : port.interface;
  port.interface_mtu = files.number_attribute(net.file(own, "mtu"));
  if (const auto flags = files.number_attribute(net.file(own, "flags")))
    port.is_enabled = (*flags & IFF_UP) != 0;
  port.master = net.master_of(own);
  const std::string bond = net.is_bond(base) ? base : port.master;
  if (net.is_bond(bond) && net.is_bonded_by(bond, adapter)) {
    for (const std::string& name : net.lower_than(bond)) {
      port.members.push_back(net.member(name));
      for (const auto& [counter, value] : net.counters(name))
        port.counters[model::member_counter(name, counter)] = value;
    }
  }
  if (port.is_bond()) port.master.clear();
  if (!port.is_bond()) port.counters.merge(net.counters(own));
}

}  // namespace fabscope::host
