// Ports that are down, or slower than their like.
#include <algorithm>

#include "diagnose/host/rules.h"

namespace fabscope::diagnose {
namespace {

using evidence::Certainty;
using evidence::Finding;
using evidence::Kind;
using evidence::Severity;

bool waits_for_manager(const evidence::HostPort& port) {
  return port.state == "INIT" || port.state == "ARMED";
}

bool has_been_used(const LocalPort& local) {
  const auto received = local.port->counters.find("port_rcv_packets");
  return (local.earlier != nullptr && local.earlier->best_bits_per_second) ||
         (received != local.port->counters.end() && received->second > 0);
}

/// The second port of a card, or a card unlike any that is in use, is often left without a cable.
bool looks_spare(const HostExamination& exam, const LocalPort& local) {
  const auto& pcie = local.adapter->pcie;
  const bool is_second =
      local.port->number > 1 || (pcie && !pcie->address.empty() && !pcie->address.ends_with(".0"));
  const bool any_active =
      std::ranges::any_of(exam.ports, [](const LocalPort& other) { return other.port->is_active(); });
  const bool like_active = std::ranges::any_of(
      exam.ports, [&](const LocalPort& other) { return other.port->is_active() && other.is_like(local); });
  return any_active && !has_been_used(local) &&
         (is_second || (!like_active && !local.adapter->model.empty()));
}

void find_vanished_ports(HostExamination& exam) {
  if (!exam.host.earlier) return;
  std::vector<std::string> gone;
  for (const auto& [name, before] : exam.host.earlier->ports) {
    if (before.best_bits_per_second && std::ranges::count(exam.ports, name, &LocalPort::name) == 0)
      gone.push_back(name);
  }
  if (gone.empty()) return;
  Finding& finding =
      exam.add(Kind::port_down, Severity::critical, Certainty::confirmed, "gone/" + fingerprint(gone),
               "an earlier run saw them active: " + listed(gone, gone.size()));
  finding.summary = fmt::format("{} no longer {}", listed(gone), gone.size() == 1 ? "exists" : "exist");
  finding.action =
      "Read dmesg: the driver is not loaded, or the card has fallen off the PCIe bus. If it was removed on "
      "purpose, delete the state file.";
}

void find_unmanaged_ports(HostExamination& exam) {
  std::vector<std::string> waiting;
  for (const LocalPort& local : exam.ports) {
    if (waits_for_manager(*local.port)) waiting.push_back(local.name());
  }
  if (waiting.empty()) return;
  Finding& finding =
      exam.add(Kind::subnet_manager, Severity::critical, Certainty::likely, fingerprint(waiting),
               "with a link and not active: " + listed(waiting, waiting.size()));
  finding.summary = "No subnet manager has set up " + listed(waiting);
  finding.action = "Check that the subnet's manager runs: 'fabscope check' asks the fabric.";
}

struct Siblings {
  std::uint64_t best = 0;  ///< bits a second
  bool any_as_slow = false;
};

Siblings siblings_of(const HostExamination& exam, const LocalPort& local) {
  Siblings like;
  for (const LocalPort& other : exam.ports) {
    if (!other.port->is_active() || !other.is_like(local)) continue;
    like.any_as_slow = like.any_as_slow || other.port->bits_per_second == local.port->bits_per_second;
    like.best = std::max(like.best, other.port->bits_per_second.value_or(0));
  }
  return like;
}

std::string gigabits(std::uint64_t bits_per_second) {
  return fmt::format("{:g} Gb/s", static_cast<double>(bits_per_second) / 1e9);
}

}  // namespace

void find_down_ports(HostExamination& exam) {
  find_vanished_ports(exam);
  find_unmanaged_ports(exam);
  for (const LocalPort& local : exam.ports) {
    const evidence::HostPort& port = *local.port;
    if (port.is_active() || port.state.empty() || waits_for_manager(port)) continue;
    const std::string seen = fmt::format("{} is {}, physically {}", local.name(), port.state,
                                         port.physical_state.empty() ? "unknown" : port.physical_state);
    if (looks_spare(exam, local)) {
      Finding& finding = exam.add(Kind::port_down, Severity::info, Certainty::one_of, local, "", seen);
      finding.summary = fmt::format(
          "{} is down and has carried nothing: it is spare, or its cable never came up", local.name());
      finding.action = "Nothing, if it has no cable.";
    } else {
      Finding& finding = exam.add(Kind::port_down, Severity::critical, Certainty::confirmed, local, "", seen);
      finding.summary = local.name() + " is down";
      finding.action = port.link_layer == evidence::LinkLayer::ethernet
                           ? "Check that its network interface is up, then the cable and the switch's port."
                           : "Reseat the cable at both ends, and check that the switch's port is enabled.";
    }
  }
}

void find_slow_ports(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    const std::uint64_t rate = local.port->bits_per_second.value_or(0);
    if (!local.port->is_active() || rate == 0) continue;
    std::uint64_t due = local.earlier != nullptr ? local.earlier->best_bits_per_second.value_or(0) : 0;
    const bool was_faster = due > rate;
    const Siblings like = siblings_of(exam, local);
    due = std::max(due, like.best);
    // One lane and SDR are where an InfiniBand link ends up when training fails. Several ports at any other
    // lower rate are a second network, such as one for storage.
    const evidence::LinkRate& link = local.port->rate;
    if (link.lanes == 1 && local.port->lid) due = std::max(due, 4 * rate);
    const bool fell_back = due > rate && (link.lanes == 1 || link.speed == "SDR");
    if (!was_faster && !fell_back && (like.best <= rate || like.any_as_slow)) continue;
    Finding& finding = exam.add(Kind::link_degraded, Severity::warning,
                                was_faster ? Certainty::confirmed : Certainty::likely, local, "",
                                fmt::format("{} is {}; {} {}", local.name(), local.port->rate.text(),
                                            was_faster ? "it has run at" : "its like run at", gigabits(due)),
                                {{"bits_per_second", rate}, {"expected_bits_per_second", due}});
    finding.summary =
        fmt::format("{} runs at {}, and should run at {}", local.name(), gigabits(rate), gigabits(due));
    finding.action =
        "Reseat the cable at both ends, then replace it. Check that the switch's port is not capped.";
  }
}

}  // namespace fabscope::diagnose
