// Links that went down between the two sweeps.
#include <algorithm>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

/// Both ends count the same falls.
std::uint64_t falls_of(const Examination& exam, PortRef socket) {
  std::uint64_t most = 0;
  for (const PortRef end : exam.ends(socket)) most = std::max(most, exam.rise(end, Counter::link_downs));
  return most;
}

void observe_falls(const Examination& exam, Finding& finding, PortRef socket) {
  for (const PortRef end : exam.ends(socket)) {
    const std::uint64_t falls = exam.rise(end, Counter::link_downs);
    if (falls == 0) continue;
    exam.observe(finding, end,
                 fmt::format("LinkDownedCounter of {} rose by {} in {}", exam.name(end), grouped(falls),
                             readable(exam.span(end))),
                 {{"link_downed_rise", falls}, {"interval_seconds", in_seconds(exam.span(end))}});
  }
}

/// A switch or a host that restarts takes all its links down at once.
void find_restarts(Examination& exam, const std::vector<PortRef>& fallen) {
  const evidence::Fabric& fabric = exam.fabric;
  const auto device_of = [&](PortRef port) {
    return fabric.nodes[port.node].host.value_or(fabric.nodes[port.node].name);
  };
  std::map<std::string, std::vector<PortRef>> by_device;
  for (const PortRef socket : fallen) {
    for (const PortRef end : exam.ends(socket)) by_device[device_of(end)].push_back(end);
  }
  if (by_device.empty()) return;
  std::map<std::string, std::ptrdiff_t> cabled;
  for (const PortRef port : fabric.ports()) cabled[device_of(port)] += fabric[port].peer ? 1 : 0;

  for (const auto& [device, ports] : by_device) {
    const PortRef first = fabric.addressed(ports.front());
    const bool is_switch = first.number == 0;
    const auto unexplained =
        std::ranges::count_if(ports, [&](PortRef port) { return exam.cause_at(port) == nullptr; });
    if (unexplained < (is_switch ? 3 : 2) || 4 * unexplained < 3 * cabled[device]) continue;
    Finding& finding = exam.add(Kind::link_flapping, is_switch ? Severity::critical : Severity::warning,
                                Certainty::likely, exam.key(first));
    finding.summary = fmt::format("{} of {} went down together, as when a {} restarts",
                                  counted(ports.size(), "link"), device, is_switch ? "switch" : "host");
    finding.action = "Read its log, and check its power and temperature.";
    exam.blame_port(finding, first);
    for (const PortRef port : ports) {
      exam.blame_cable(finding, port);
      exam.explain(finding, port);
    }
    exam.count_pairs(finding, ports);
  }
}

}  // namespace

void find_flapping(Examination& exam) {
  std::vector<PortRef> fallen = exam.sockets;
  std::erase_if(fallen, [&](PortRef socket) {
    return static_cast<double>(falls_of(exam, socket)) < std::max(exam.thresholds.link_downs, 1.0);
  });
  find_restarts(exam, fallen);
  for (const PortRef socket : fallen) {
    Finding* finding = exam.cause_at(socket);
    if (finding == nullptr) {
      const std::uint64_t falls = falls_of(exam, socket);
      finding = &exam.add_for_cable(Kind::link_flapping, Severity::warning,
                                    falls > 1 ? Certainty::confirmed : Certainty::one_of, socket);
      finding->summary = falls > 1 ? fmt::format("The link {} went down {} while it was watched",
                                                 exam.cable_name(socket), times(falls))
                                   : fmt::format(
                                         "The link {} went down once while it was watched: it flaps, or one "
                                         "end was restarted or unplugged",
                                         exam.cable_name(socket));
      const bool between_switches =
          exam.fabric.nodes[exam.fabric[socket].peer.value_or(socket).node].is_switch();
      finding->action =
          fmt::format("Reseat the cable at both ends, then replace it. Until then, {}.",
                      between_switches ? "disable the port so that routes avoid it" : "drain the host");
    }
    observe_falls(exam, *finding, socket);
  }
}

}  // namespace fabscope::diagnose
