#include "diagnose/past/ended_faults.h"

#include <ranges>
#include <set>

#include "diagnose/fabric/rules.h"
#include "diagnose/host/rules.h"
#include "diagnose/past/dating.h"

namespace fabscope::diagnose {
namespace {

/// A sweep can catch the subnet manager in the middle of its work, after any change.
bool is_part_of_settling(const Finding& finding) {
  constexpr Duration kSettlingTime = 1min;
  constexpr std::array kPassingKinds{Kind::route_broken, Kind::credit_loop, Kind::route_imbalance,
                                     Kind::no_response};
  const bool may_pass = std::ranges::count(kPassingKinds, finding.kind) > 0 ||
                        finding.id.starts_with("subnet-manager/unconfigured/");
  return may_pass &&
         elapsed(finding.first_seen.value_or(Time()), finding.until.value_or(Time())) < kSettlingTime;
}

bool is_fault_of_link(Kind kind) {
  constexpr std::array kLinkKinds{Kind::link_missing, Kind::link_degraded, Kind::link_flapping,
                                  Kind::link_errors,  Kind::port_down,     Kind::no_response,
                                  Kind::congestion};
  return std::ranges::count(kLinkKinds, kind) > 0;
}

bool share_a_link(const Finding& one, const Finding& other) {
  if (!is_fault_of_link(one.kind) || !is_fault_of_link(other.kind)) return false;
  const std::vector<model::PortId> ports = ports_blamed(one);
  return std::ranges::any_of(ports_blamed(other),
                             [&](const model::PortId& port) { return std::ranges::count(ports, port) > 0; });
}

/// A link falls when it changes its rate and again when it is mended, and a slow link fills up.
bool is_effect_of_ended_fault(const Finding& finding) {
  if (finding.kind != Kind::link_flapping) return finding.kind == Kind::congestion;
  return finding.cables.size() <= 1 &&
         std::ranges::none_of(finding.evidence, [](const model::Observation& seen) {
           const auto* falls = value_in<std::uint64_t>(seen, "link_downs");
           return falls != nullptr && *falls > 2;
         });
}

/// Whether `ended` is how things looked in the midst of one of the restarts that `findings` tell of.
bool is_part_of_restart(const Finding& ended, const std::vector<Finding>& findings) {
  constexpr Duration kTimeToBoot = 5min;
  const Time first = ended.first_seen.value_or(Time());
  const Time last = ended.until.value_or(Time());
  if (!is_fault_of_link(ended.kind) || (!ended.may_be_restart && elapsed(first, last) > kTimeToBoot))
    return false;
  std::set<Guid> restarted;
  for (const Finding& restart : findings) {
    if (restart.kind != Kind::restart || elapsed(last, restart.since.value_or(Time())) > kTimeToBoot ||
        elapsed(restart.until.value_or(Time()), first) > kTimeToBoot)
      continue;
    for (const model::NamedPort& port : restart.ports) restarted.insert(port.guid);
  }
  const auto has_restarted = [&](const model::NamedPort& port) { return restarted.contains(port.guid); };
  return !ended.cables.empty() && std::ranges::all_of(ended.cables, [&](const model::Cable& cable) {
    return std::ranges::any_of(cable.ends, has_restarted);
  });
}

void add_ended(std::vector<Finding>& findings, Finding ended) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& known) {
    return known.severity != Severity::info && (known.id == ended.id || share_a_link(known, ended));
  });
  if (same == findings.end()) return findings.push_back(std::move(ended));
  if (same->id == ended.id) {
    same->severity = std::max(same->severity, ended.severity);
    // It came back, or changed its form: it began no later than its earlier state did.
    if (ended.first_seen < same->first_seen)
      std::tie(same->since, same->first_seen) = std::tie(ended.since, ended.first_seen);
    return;
  }
  if (is_effect_of_ended_fault(*same)) std::swap(*same, ended);
  same->severity = std::max(same->severity, ended.severity);
  add_evidence(*same, ended.evidence);
}

std::vector<Finding> findings_of_state(const model::EarlierState& state, const model::Fabric* baseline,
                                       const model::Policy& policy) {
  model::Coverage unused;
  if (state.host) return host_findings(*state.host, policy, unused, Past({}));
  return state.fabric ? fabric_findings(*state.fabric, baseline, policy, unused) : std::vector<Finding>();
}

}  // namespace

void add_ended_faults(SourcedFindings& found, const model::Evidence& evidence, const model::Policy& policy) {
  for (const model::History& history : evidence.histories) {
    // The latest state to show a fault gives its end.
    for (const model::EarlierState& state : std::views::reverse(history.earlier_states)) {
      const auto& baseline = history.has_given_baseline ? evidence.baseline : state.baseline;
      for (Finding& finding : findings_of_state(state, baseline ? &*baseline : nullptr, policy)) {
        if (finding.severity == Severity::info) continue;
        date_ended_finding(finding, history, state);
        if (is_part_of_settling(finding) || is_part_of_restart(finding, found.of_fabric)) continue;
        finding.action = "It was over by the end of the range. If it comes back: " + finding.action;
        add_ended(state.host ? found.of_hosts : found.of_fabric, std::move(finding));
      }
    }
  }
}

}  // namespace fabscope::diagnose
