// What a fabric shows while a host or switch is coming back: ports that wait for the subnet manager, nodes
// that do not answer yet, and routes that are not written yet.
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

constexpr Duration kTimeToSettle = 2min;

/// Since the link last went down or came up.
Duration time_unchanged(const Examination& exam, PortRef port) {
  const std::span<const Outage> outages = exam.outages.of(port);
  if (outages.empty()) return Duration::max();
  return outages.back().is_over ? outages.back().up_age : outages.back().down_age;
}

/// The links of a switch that has restarted come back one after another. `port` has no cable.
bool is_yet_to_come_back(const Examination& exam, PortRef port) {
  const std::span<const Outage> own = exam.outages.of(port);
  if (own.empty()) return false;
  for (PortRef other{port.node, 1}; exam.fabric.has(other); ++other.number) {
    const std::span<const Outage> outages = exam.outages.of(other);
    if (outages.empty() || !outages.back().is_over || outages.back().up_age >= kTimeToSettle) continue;
    // Too few of its links may be back yet for the restart to show as one.
    const bool went_down_with_it =
        std::chrono::abs(outages.back().down_age - own.back().down_age) <= own.back().interval * 3 / 2;
    if (went_down_with_it || (is_between_switches(exam.fabric, nullptr, other) && outages.back().is_restart))
      return true;
  }
  return false;
}

/// A host's boot firmware may run its link at SDR until the driver takes over.
bool is_held_by_firmware(const Examination& exam, PortRef port) {
  const std::span<const Outage> outages = exam.outages.of(port);
  return !outages.empty() && outages.back().is_restart && outages.back().up_age < kTimeToBoot &&
         !exam.fabric.nodes[port.node].is_switch() && exam.fabric.rate_of(port).speed == "SDR";
}

/// A driver takes a host's adapters down and brings them up one after another.
std::set<std::string> hosts_between_states(const Examination& exam) {
  constexpr Duration kTimeToUnload = 30s;
  std::set<std::string> hosts;
  if (!exam.baseline) return hosts;
  const model::Fabric& before = exam.baseline->fabric;
  std::map<std::string, unsigned> links_just_lost;
  for (const PortRef port : exam.fabric.ports()) {
    const Duration unchanged = time_unchanged(exam, port);
    const auto was = unchanged < kTimeToSettle ? exam.baseline->matching.was(port) : std::nullopt;
    if (!was) continue;
    const auto& host = before.nodes[before[*was].peer.value_or(*was).node].host;
    if (!host) continue;
    // The first sweep to miss one adapter may have caught the driver at the first of them.
    if (exam.fabric[port].peer || unchanged < 2s ||
        (unchanged < kTimeToUnload && ++links_just_lost[*host] > 1))
      hosts.insert(*host);
  }
  return hosts;
}

}  // namespace

void doubt_unsettled_symptoms(Examination& exam) {
  if (exam.is_of_range()) return;
  std::set<model::PortId> unsettled;
  std::set<model::PortId> awaited;
  std::set<model::PortId> in_firmware;
  for (const PortRef port : exam.fabric.ports()) {
    if (time_unchanged(exam, port) < kTimeToSettle)
      unsettled.insert({exam.id(port), exam.id(exam.fabric.addressed(port))});
    if (!exam.fabric[port].peer && is_yet_to_come_back(exam, port)) awaited.insert(exam.id(port));
    if (is_held_by_firmware(exam, port)) in_firmware.insert(exam.id(port));
  }
  if (unsettled.empty() && in_firmware.empty()) return;
  const std::set<std::string> hosts = hosts_between_states(exam);
  const auto may_pass = [&](const Symptom& symptom) {
    const auto is_at_any = [&](const std::set<model::PortId>& ports) {
      return std::ranges::any_of(ports_blamed(symptom),
                                 [&](const model::PortId& port) { return ports.contains(port); });
    };
    if (symptom.kind == Kind::link_missing)
      return is_at_any(awaited) || (std::set(symptom.hosts.begin(), symptom.hosts.end()).size() == 1 &&
                                    hosts.contains(symptom.hosts.front()));
    if (symptom.kind == Kind::no_response || symptom.fault == Fault::unconfigured_port)
      return is_at_any(unsettled);
    if (symptom.kind == Kind::link_degraded) return is_at_any(in_firmware);
    return !unsettled.empty() && (symptom.kind == Kind::route_broken || symptom.kind == Kind::credit_loop);
  };
  for (Symptom& symptom : exam.symptoms)
    symptom.is_unsettled = symptom.severity != Severity::info && may_pass(symptom);
}

}  // namespace fabscope::rules
