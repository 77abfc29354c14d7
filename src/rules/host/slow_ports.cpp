// Ports that are up, and carry less than they should.
#include <algorithm>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

/// A rate that a port should have.
struct DueRate {
  std::uint64_t bits_per_second = 0;
  /// "it has run at"
  std::string reason;
  Severity severity = Severity::warning;
  Certainty certainty = Certainty::likely;
};

std::uint64_t rate_of(const LocalPort& local) { return local.port->link_bits_per_second().value_or(0); }

/// One lane and SDR are where an InfiniBand link ends up when its training fails. One XDR lane is a product.
std::optional<DueRate> rate_before_fallback(const LocalPort& local) {
  const model::HostPort& port = *local.port;
  if (port.is_ethernet() || !port.lid) return std::nullopt;
  if (port.rate.lanes == 1 && port.rate.speed != "XDR")
    return DueRate{4 * rate_of(local), "four lanes would give"};
  if (port.rate.speed == "SDR")
    return DueRate{4 * rate_of(local), "SDR is the speed of last resort, and even QDR gives"};
  return std::nullopt;
}

/// Whether more than the rate sets `slow` apart from all of `faster`, as it would a port for storage.
bool is_on_other_network(const LocalPort& slow, const std::vector<const LocalPort*>& faster,
                         std::size_t as_slow) {
  const auto all = [&](auto holds) { return std::ranges::all_of(faster, holds); };
  const model::HostPort& port = *slow.port;
  const Lid manager = faster.front()->port->manager_lid;
  const bool has_other_manager =
      faster.size() > 1 && port.manager_lid && manager && manager != port.manager_lid &&
      all([&](const LocalPort* other) { return other->port->manager_lid == manager; });
  const bool has_other_mtu =
      port.interface_mtu && all([&](const LocalPort* other) {
        return other->port->interface_mtu && other->port->interface_mtu != port.interface_mtu;
      });
  const bool is_other_port = (as_slow > 1 || port.is_ethernet()) &&
                             all([&](const LocalPort* other) { return !other->is_peer_of(slow); });
  return has_other_manager || has_other_mtu || is_other_port || (!slow.is_in_use() && faster.size() == 1);
}

std::optional<DueRate> rate_of_like_ports(const HostExamination& exam, const LocalPort& local) {
  std::vector<const LocalPort*> faster;
  std::size_t as_slow = 1;
  for (const LocalPort& other : exam.ports) {
    if (!other.is_like(local) || other.port->is_bond() != local.port->is_bond()) continue;
    if (rate_of(other) > rate_of(local)) faster.push_back(&other);
    if (rate_of(other) == rate_of(local)) ++as_slow;
  }
  if (faster.empty()) return std::nullopt;
  const LocalPort& best =
      **std::ranges::max_element(faster, {}, [](const LocalPort* one) { return rate_of(*one); });
  DueRate due{rate_of(best), "identical adapters run at"};
  if (rate_before_fallback(local)) return due;
  const bool has_lost_lanes = !local.port->is_ethernet() && local.port->rate.lanes > 0 &&
                              local.port->rate.lanes < best.port->rate.lanes;
  if (exam.is_further(local) || exam.is_usual(local, Property::rate) ||
      is_on_other_network(local, faster, as_slow)) {
    due.severity = Severity::info;
  } else if (faster.size() <= as_slow && !has_lost_lanes) {
    due.certainty = Certainty::one_of;
  }
  return due;
}

/// What the site states decides, then the port's own past, then the ports beside it.
std::optional<DueRate> due_rate(const HostExamination& exam, const LocalPort& local) {
  const std::uint64_t rate = rate_of(local);
  const auto members = static_cast<std::uint64_t>(std::max<std::size_t>(local.port->members.size(), 1));
  if (const auto expected = local.expected_bits_per_second) {
    if (rate * members >= *expected) return std::nullopt;
    return DueRate{*expected / members, "--expect states", Severity::warning, Certainty::confirmed};
  }
  const auto like = rate_of_like_ports(exam, local);
  const std::uint64_t best = local.earlier == nullptr ? 0 : local.earlier->best_bits_per_second.value_or(0);
  if (best > rate && local.is_in_use()) {
    // If every such port has slowed, someone may have set the switches so.
    const bool is_alone = like || rate_before_fallback(local);
    return DueRate{best, "it has run at", Severity::warning,
                   is_alone ? Certainty::confirmed : Certainty::likely};
  }
  return like ? like : rate_before_fallback(local);
}

bool is_rate_known(const LocalPort& local) {
  return rate_of(local) > 0 && std::ranges::all_of(local.port->members, [](const model::BondMember& member) {
           return member.bits_per_second.has_value();
         });
}

std::uint64_t lit_lanes_of(const model::HostPort& port) {
  if (!port.physical) return 0;
  const model::ModuleMonitor& light = port.physical->module.rx_dbm;
  // A module that measures nothing gives zero for each lane.
  if (!light.low_alarm || std::ranges::all_of(light.values, [](double value) { return value == 0; }))
    return 0;
  return static_cast<std::uint64_t>(
      std::ranges::count_if(light.values, [&](double value) { return value > light.low_alarm; }));
}

/// The far end may be slower by design, or a cable may be split between two ports.
void check_against_best_rate(HostExamination& exam, const LocalPort& local) {
  const model::HostPort& port = *local.port;
  const std::uint64_t best = port.best_rate.bits_per_second().value_or(0);
  if (rate_of(local) == 0 || rate_of(local) >= best || local.expected_bits_per_second ||
      exam.is_further(local))
    return;
  const std::uint64_t lit = lit_lanes_of(port);
  // Only Ethernet's speeds say how many lanes the port has. A switch's module may serve two ports.
  const bool has_lost_lanes = port.is_ethernet() && !exam.host.is_remote && port.rate.lanes > 0 &&
                              port.rate.lanes < port.best_rate.lanes && lit >= port.best_rate.lanes;
  Symptom& symptom =
      exam.add(Kind::link_degraded, Fault::slow_port, has_lost_lanes ? Severity::warning : Severity::info,
               Certainty::one_of, local, "",
               fmt::format("{} is at {}{}", local.name(), gigabits(rate_of(local)),
                           lit > 0 ? ", and light arrives on " + counted(lit, "lane") : ""),
               {{"bits_per_second", rate_of(local)}, {"expected_bits_per_second", best}});
  symptom.expected_bits_per_second = best;
  symptom.summary =
      fmt::format("{} runs at {}{}, where its {} {}", local.name(), gigabits(rate_of(local)),
                  port.rate.lanes > 0 ? " on " + counted(port.rate.lanes, "lane") : "",
                  port.is_ethernet() ? "settings and its cable allow" : "speeds on four lanes would give",
                  gigabits(best));
  symptom.action = has_lost_lanes ? "Check that the switch's port is not split or capped. Then reseat and "
                                    "clean the cable, and replace it."
                                  : "Nothing, if the card or the far end is slower by design. --expect "
                                    "states the rates that the host must have.";
}

void check_rate(HostExamination& exam, const LocalPort& local) {
  if (local.expected_bits_per_second && !exam.meets_expectation && !is_rate_known(local))
    exam.coverage.doubts.push_back(fmt::format("the rate of {} cannot be read, and --expect states {}",
                                               local.name(), gigabits(*local.expected_bits_per_second)));
  const std::uint64_t rate = rate_of(local);
  const auto due = rate > 0 ? due_rate(exam, local) : std::nullopt;
  if (!due) return check_against_best_rate(exam, local);
  Symptom& symptom =
      exam.add(Kind::link_degraded, Fault::slow_port, due->severity, due->certainty, local, "",
               fmt::format("{} is {}; {} {}", local.name(),
                           local.port->is_ethernet() ? "at " + gigabits(rate) : local.port->rate.text(),
                           due->reason, gigabits(due->bits_per_second)),
               {{"bits_per_second", rate}, {"expected_bits_per_second", due->bits_per_second}});
  symptom.expected_bits_per_second = due->bits_per_second;
  if (due->severity == Severity::info) {
    symptom.summary = fmt::format("{} runs at {}, below identical adapters, {}", local.name(), gigabits(rate),
                                  exam.is_usual(local, Property::rate)
                                      ? fmt::format("as it does {}", exam.norm->on_others())
                                      : "and seems to be on another network");
    symptom.action = "Nothing, if that is by design. --expect states the rates that the host must have.";
    return;
  }
  symptom.summary = fmt::format("{} runs at {}, and should run at {}", local.name(), gigabits(rate),
                                gigabits(due->bits_per_second));
  symptom.action =
      "Reseat the cable at both ends, then replace it. Check that the switch's port is not capped.";
  if (!local.expected_bits_per_second) symptom.action += " If the rate is by design, state it with --expect.";
}

/// False if all its members are well.
bool check_bond(HostExamination& exam, const LocalPort& local) {
  std::vector<std::string> faults;
  for (const model::BondMember& member : local.port->members) {
    if (!member.is_up) faults.push_back(member.interface + " is down");
    if (const std::uint64_t rate = member.bits_per_second.value_or(0); rate > 0 && rate < rate_of(local))
      faults.push_back(fmt::format("{} runs at {} and not {}", member.interface, gigabits(rate),
                                   gigabits(rate_of(local))));
  }
  if (faults.empty()) return false;
  Symptom& symptom =
      exam.add(Kind::link_degraded, Fault::slow_port, Severity::warning, Certainty::likely, local, "",
               fmt::format("of the {} of {}, {}", counted(local.port->members.size(), "member"),
                           local.port->interface, listed(faults)));
  symptom.summary = fmt::format("The bond {} is degraded: {}", local.name(), listed(faults));
  symptom.action = "Check that member's cable and its port on the switch.";
  return true;
}

/// Each plane of a port is one lane or two by design, so only its state says anything.
void check_planes(HostExamination& exam, const model::HostAdapter& planes) {
  const auto whole = std::ranges::find_if(exam.ports, [&](const LocalPort& local) {
    return local.port->is_active() && !planes.pci_address.empty() &&
           local.adapter->pci_address == planes.pci_address;
  });
  std::vector<std::string> down;
  for (const model::HostPort& plane : planes.ports) {
    if (plane.state == "DOWN") down.push_back(DeviceChoice{planes.name, plane.number}.text());
  }
  if (whole == exam.ports.end() || down.empty() || down.size() == planes.ports.size()) return;
  Symptom& symptom = exam.add(Kind::link_degraded, Fault::slow_port, Severity::warning, Certainty::likely,
                              *whole, "planes", "down: " + listed(down));
  symptom.summary = fmt::format("{} has lost {} of its {}", whole->name(), down.size(),
                                counted(planes.ports.size(), "plane"));
  symptom.action = "Reseat and clean the cable at both ends, then replace it.";
}

}  // namespace

void find_slow_ports(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    if (local.port->is_active() && !check_bond(exam, local)) check_rate(exam, local);
  }
  for (const model::HostAdapter& adapter : exam.host.adapters) {
    if (adapter.role == model::AdapterRole::planes) check_planes(exam, adapter);
  }
}

}  // namespace fabscope::rules
