#include "verdict/ended_faults.h"

#include <ranges>

#include "rules/fabric/rules.h"
#include "rules/host/rules.h"
#include "rules/past/dating.h"
#include "verdict/causes.h"
#include "verdict/correlator.h"

namespace fabscope::verdict {
namespace {

/// A sweep can catch the subnet manager in the middle of its work, after any change.
bool is_part_of_settling(const Symptom& ended) {
  constexpr Duration kSettlingTime = 1min;
  return (info_of(ended.kind).has(model::KindInfo::kShowsWhileSettling) ||
          ended.fault == Fault::unconfigured_port) &&
         elapsed(ended.first_seen.value_or(Time()), ended.until.value_or(Time())) < kSettlingTime;
}

/// Whether `ended` is how things looked in the midst of one of the restarts.
bool is_part_of_restart(const Symptom& ended, std::span<const Symptom* const> restarts) {
  constexpr Duration kLongestPauseInRestart = 5min;
  const Time first = ended.first_seen.value_or(Time());
  const Time last = ended.until.value_or(Time());
  const bool is_brief = ended.may_be_restart || elapsed(first, last) <= kLongestPauseInRestart;
  const bool is_outage = is_of_link(ended) || ended.kind == Kind::no_response;
  if (ended.cables.empty() || !is_brief || !is_outage) return false;
  std::set<Guid> restarted;
  for (const Symptom* restart : restarts) {
    if (elapsed(last, restart->since.value_or(Time())) > kLongestPauseInRestart ||
        elapsed(restart->until.value_or(Time()), first) > kLongestPauseInRestart)
      continue;
    for (const model::NamedPort& port : restart->ports) restarted.insert(port.guid);
  }
  return std::ranges::all_of(ended.cables, [&](const model::Cable& cable) {
    return std::ranges::any_of(cable.ends, [&](const auto& end) { return restarted.contains(end.guid); });
  });
}

std::vector<Symptom> findings_of_state(const model::EarlierState& state, const model::Fabric* baseline,
                                       const Context& context) {
  const model::Evidence nothing;
  model::Inventory inventory = inventory_of(nothing);
  model::Coverage unused;
  const Context then{nothing, context.policy, inventory, unused};
  if (state.host) return correlate(host_symptoms({&*state.host, 1}, then), then);
  if (!state.fabric) return {};
  return correlate(fabric_symptoms(*state.fabric, baseline, then), then);
}

void mark_as_ended(Symptom& symptom) {
  symptom.action.insert(0, "It was over by the end of the range. If it comes back: ");
  if (is_of_link(symptom)) symptom.also = {std::exchange(symptom.fault, Fault::ended_link_fault)};
  symptom.is_complete = symptom.is_dated = true;
  symptom.group.clear();
}

}  // namespace

void add_ended_faults(Symptoms& symptoms, const Context& context) {
  std::vector<const Symptom*> restarts;
  for (const Symptom& symptom : symptoms) {
    if (symptom.fault == Fault::restart) restarts.push_back(&symptom);
  }
  for (const model::History& history : context.evidence.histories) {
    // The latest state to show a fault gives its end.
    for (const model::EarlierState& state : std::views::reverse(history.earlier_states)) {
      const auto& baseline = history.has_given_baseline ? context.evidence.baseline : state.baseline;
      for (Symptom& ended : findings_of_state(state, baseline ? &*baseline : nullptr, context)) {
        if (ended.severity == Severity::info) continue;
        ended.origin = state.host ? model::Origin::host_store : model::Origin::fabric_store;
        ended.stores = {ended.history = &history};
        date_ended_finding(ended, state, context);
        if (is_part_of_settling(ended) || is_part_of_restart(ended, restarts)) continue;
        mark_as_ended(ended);
        symptoms.push_back(std::move(ended));
      }
    }
  }
}

void join_recurrences(std::vector<Symptom>& findings) {
  std::ranges::stable_partition(findings, [](const Symptom& finding) { return !finding.is_complete; });
  std::map<std::string, std::size_t> by_id;
  for (Symptom& finding : std::exchange(findings, {})) {
    const auto same = by_id.find(finding.id);
    if (same == by_id.end() || !finding.is_complete) {
      if (finding.severity != Severity::info) by_id.try_emplace(finding.id, findings.size());
      findings.push_back(std::move(finding));
      continue;
    }
    Symptom& later = findings[same->second];
    later.severity = std::max(later.severity, finding.severity);
    if (finding.first_seen < later.first_seen)
      std::tie(later.since, later.first_seen) = std::tie(finding.since, finding.first_seen);
  }
}

}  // namespace fabscope::verdict
