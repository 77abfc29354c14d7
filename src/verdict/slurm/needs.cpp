#include "verdict/slurm/needs.h"

#include <fmt/ranges.h>

#include "rules/host/rules.h"

namespace fabscope::verdict {
namespace {

constexpr std::string_view kComparison = "comparison";

/// Names shift when a card drops out, and a new card has a new GUID, so the slot comes first.
std::string place_of_card(const std::string& pci_address, Guid guid, const std::string& name) {
  if (!pci_address.empty()) return pci_address;
  return guid ? guid.text() : name;
}

std::string place_of_card(const model::HostAdapter& adapter) {
  return place_of_card(adapter.pci_address, adapter.guid, adapter.name);
}

/// Empty if the host never had it.
std::string place_of_port(const model::NamedPort& port, const model::Host& host) {
  for (const model::HostAdapter& adapter : host.adapters) {
    if (adapter.name == port.name && adapter.guid == port.guid) return place_of_card(adapter);
  }
  if (!host.earlier) return "";
  for (const model::PortMemory& known : host.earlier->ports) {
    if (known.device == port.name && known.guid == port.guid)
      return place_of_card(known.pci_address, known.guid, known.device);
  }
  return "";
}

/// Nothing unless the text is one group, such as "8x400G".
std::optional<model::ExpectedPorts> group_in(std::string_view text) {
  std::vector<model::ExpectedPorts> groups;
  if (!model::add_expected_ports(text, groups) || groups.size() != 1) return std::nullopt;
  return groups.front();
}

std::string unmet_port_need(std::string_view need, bool needs_address, const model::Host& host) {
  const std::string_view port_text = need.substr(0, need.find('@'));
  const std::string_view place = port_text.substr(0, port_text.find('/'));
  const auto adapter = std::ranges::find_if(host.adapters, [&](const model::HostAdapter& each) {
    return !each.ports.empty() && (place_of_card(each) == place || each.name == place);
  });
  if (adapter == host.adapters.end()) return fmt::format("this check does not find the adapter {}", place);
  if (place == port_text) return "";
  const auto port = std::ranges::find_if(adapter->ports, [&](const model::HostPort& each) {
    return std::to_string(each.number) == port_text.substr(place.size() + 1);
  });
  if (port == adapter->ports.end() || !port->is_active())
    return fmt::format("this check does not find {}:{} up", adapter->name,
                       port_text.substr(place.size() + 1));
  const std::string name = DeviceChoice{adapter->name, port->number}.text();
  if (needs_address && !port->has_address() && port->master.empty()) return name + " has no IP address";
  if (port_text == need) return "";
  const auto due = group_in(fmt::format("1x{}", need.substr(port_text.size() + 1)));
  if (!due) return "its reason is damaged";
  if (port->link_bits_per_second() >= due->bits_per_second) return "";
  return fmt::format("{} is not back at {}", name, rules::gigabits(due->bits_per_second));
}

}  // namespace

std::string needs_of(const model::Finding& finding) {
  // A virtual function may be taken back at any time.
  if (finding.host == nullptr || (finding.adapter != nullptr && !finding.adapter->is_physical())) return "";
  if (finding.trait.takes_comparison) return std::string(kComparison);
  if (finding.adapter != nullptr && finding.ports.empty()) return place_of_card(*finding.adapter);
  const auto rate = finding.expected_bits_per_second;
  const std::string at_rate = rate ? fmt::format("@{:g}G", static_cast<double>(*rate) / 1e9) : "";
  std::vector<std::string> needs;
  for (const model::NamedPort& port : finding.ports) {
    if (const std::string place = place_of_port(port, *finding.host); !place.empty())
      needs.push_back(fmt::format("{}/{}{}", place, port.number.value_or(1), at_rate));
  }
  return fmt::format("{}", fmt::join(needs, ","));
}

std::string unmet_need(const OwnReason& reason, const model::Host& host, const model::Policy& policy,
                       bool is_compared) {
  if (reason.needs == kComparison)
    return is_compared ? ""
                       : "it differed from similar hosts, and this check has neither those nor a --baseline";
  const std::string_view id = reason.finding_id;
  const std::string_view last_part = id.substr(id.rfind('/') + 1);
  if (last_part == "locked-memory")
    return host.locked_memory && host.locked_memory->is_under_slurm
               ? ""
               : "only a check that Slurm starts sees the limit on locked memory that jobs get";
  if (last_part == "acs" && std::ranges::none_of(host.pci.functions, [](const model::PciFunction& function) {
        return function.has_acs_redirect.has_value();
      }))
    return "only root can read whether ACS is still on";
  if (const auto stated = group_in(last_part); stated && reason.kind() == model::Kind::port_down) {
    const bool is_checked =
        std::ranges::any_of(policy.expected_ports, [&](const model::ExpectedPorts& group) {
          return group.count >= stated->count && group.bits_per_second >= stated->bits_per_second;
        });
    return is_checked
               ? ""
               : fmt::format("it fell short of --expect {}, which this check was not given", last_part);
  }
  if (reason.needs.empty() &&
      (reason.kind() == model::Kind::port_down || reason.kind() == model::Kind::link_degraded))
    return "its reason does not say which port must be back, so resume it by hand";
  for (std::string_view rest = reason.needs; !rest.empty();) {
    const std::string_view need = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(need.size() + 1, rest.size()));
    if (std::string unmet = unmet_port_need(need, last_part == "gid", host); !unmet.empty()) return unmet;
  }
  return "";
}

}  // namespace fabscope::verdict
