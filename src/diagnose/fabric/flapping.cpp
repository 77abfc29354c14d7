// Links that went down between the two sweeps, or that a store shows to flap.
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

std::optional<Falls> past_falls(const Examination& exam, PortRef socket) {
  if (exam.past.empty()) return std::nullopt;
  const std::array ends{exam.id(socket), exam.id(exam.fabric[socket].peer.value_or(socket))};
  return exam.past.falls(ends, counts_falls,
                         exam.fabric[socket].peer ? exam.cable_name(socket) : exam.name(socket),
                         exam.thresholds);
}

/// An old flap must not keep a host drained.
void note_stable_links(Examination& exam) {
  std::vector<std::pair<PortRef, Falls>> stable;
  for (const PortRef socket : exam.sockets) {
    auto falls = exam.fabric[socket].peer ? past_falls(exam, socket) : std::nullopt;
    const Finding* cause = exam.cause_at(socket);
    if (falls && !falls->is_flapping && cause == nullptr) stable.emplace_back(socket, std::move(*falls));
  }
  if (stable.empty()) return;
  std::ranges::stable_sort(stable, std::greater(), [](const auto& link) { return link.second.up_since; });
  Finding& note = exam.add(Kind::link_flapping, Severity::info, Certainty::confirmed, "stable");
  note.summary =
      fmt::format("{} went down in the last {}, and {} stable since {}",
                  stable.size() == 1 ? "The link " + exam.cable_name(stable.front().first)
                                     : counted(stable.size(), "link"),
                  readable(stable.front().second.span), stable.size() == 1 ? "has been" : "have been",
                  readable(stable.front().second.up_since));
  note.action = "Nothing, unless it happens again.";
  for (const auto& [socket, falls] : stable) {
    exam.blame_cable(note, socket);
    exam.observe(note, socket, falls.seen.text, falls.seen.values);
  }
}

std::string summary_of_falls(const Examination& exam, PortRef socket, std::uint64_t count) {
  const std::string link = exam.cable_name(socket);
  if (count < 2)
    return fmt::format(
        "The link {} went down once while it was watched: it flaps, or one end was restarted or unplugged",
        link);
  const auto past = exam.past.is_of_range() ? std::nullopt : past_falls(exam, socket);
  if (!past) return fmt::format("The link {} went down {} while it was watched", link, times(count));
  return fmt::format("The link {} is still flapping: it went down {} in {}", link, times(count),
                     readable(past->span));
}

void observe_falls(const Examination& exam, Finding& finding, PortRef socket) {
  if (const auto past = past_falls(exam, socket))
    return exam.observe(finding, socket, past->seen.text, past->seen.values);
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
    return static_cast<double>(falls_of(exam, socket)) < std::max(exam.thresholds.link_downs, 1.0) &&
           !past_falls(exam, socket).value_or(Falls{}).is_flapping;
  });
  find_restarts(exam, fallen);
  for (const PortRef socket : fallen) {
    Finding* finding = exam.cause_at(socket);
    if (finding == nullptr) {
      const std::uint64_t falls =
          std::max(falls_of(exam, socket), past_falls(exam, socket).value_or(Falls{}).count);
      finding = &exam.add_for_cable(Kind::link_flapping, Severity::warning,
                                    falls > 1 ? Certainty::confirmed : Certainty::one_of, socket);
      finding->summary = summary_of_falls(exam, socket, falls);
      const bool between_switches =
          exam.fabric.nodes[exam.fabric[socket].peer.value_or(socket).node].is_switch();
      finding->action =
          fmt::format("Reseat the cable at both ends, then replace it. Until then, {}.",
                      between_switches ? "disable the port so that routes avoid it" : "drain the host");
    }
    observe_falls(exam, *finding, socket);
  }
  note_stable_links(exam);
}

}  // namespace fabscope::diagnose
