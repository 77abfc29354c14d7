#include "verdict/explanation.h"

#include "base/text/text.h"
#include "rules/past/dating.h"
#include "rules/past/straddling.h"
#include "verdict/places.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

using model::Observation;

template <typename Item>
void append(std::vector<Item>& to, const std::vector<Item>& more, std::size_t limit = SIZE_MAX) {
  for (auto each = more.begin(); each != more.end() && to.size() < limit; ++each) to.push_back(*each);
}

void add_member(Symptom& finding, const Symptom& member) {
  append(finding.cables, member.cables);
  append(finding.ports, member.ports);
  append(finding.hosts, member.hosts);
  append(finding.held_up, member.held_up);
  append(finding.evidence, member.evidence, kMaxObservations);
  finding.counters.insert(member.counters.begin(), member.counters.end());
  finding.stores.insert(member.stores.begin(), member.stores.end());
  finding.severity = std::max(finding.severity, member.severity);
  finding.is_unsettled = finding.is_unsettled || member.is_unsettled;
}

/// What the same source says of the same place: it counts before the finding is dated.
void add_own_effect(Symptom& finding, const Symptom& effect) {
  for (const Observation& seen : effect.evidence) {
    if (finding.evidence.size() < kMaxObservations &&
        std::ranges::count(finding.evidence, seen.text, &Observation::text) == 0)
      finding.evidence.push_back(seen);
  }
  if (effect.use == Use::evidence) {
    if (effect.since) finding.since = std::min(finding.since.value_or(Time::max()), *effect.since);
    if (effect.first_seen)
      finding.first_seen = std::min(finding.first_seen.value_or(Time::max()), *effect.first_seen);
  }
}

/// `known` holds the finding's flows, and gains the effect's.
void add_flows(Symptom& finding, const Symptom& effect, std::set<const model::Flow*>& known) {
  std::ranges::copy_if(effect.flows, std::back_inserter(finding.flows),
                       [&](const model::Flow* flow) { return !known.contains(flow); });
  known.insert(effect.flows.begin(), effect.flows.end());
}

void weigh_effect(Symptom& finding, const Symptom& effect) {
  append(finding.held_up, effect.held_up);
  append(finding.jobs, effect.jobs);
  // A kernel names an interface, and the other logs name its adapter.
  if (finding.origin == model::Origin::kernel_log && is_of_log(effect.origin) && effect.ports.size() == 1 &&
      finding.ports.size() == 1 && !finding.places)
    finding.ports = effect.ports;
  // What a log shows of a fault dates it only where nothing else watched.
  if (!finding.spells.empty()) append(finding.spells, effect.spells);
  finding.meshes.insert(effect.meshes.begin(), effect.meshes.end());
  if (effect.use == Use::evidence || finding.severity == Severity::info) return;
  finding.severity = std::max(finding.severity, effect.severity);
  // A fabric shows one cable of a host that differs from its peers.
  if (effect.trait && !effect.may_have_ended && !finding.trait && effect.kind == finding.kind &&
      finding.cables.size() == 1) {
    finding.trait = effect.trait;
    finding.certainty = std::max(finding.certainty, effect.certainty);
    finding.may_lie_elsewhere = finding.may_lie_elsewhere && effect.may_lie_elsewhere;
  }
  // One host's word says nothing of a switch, or of other hosts.
  if (!effect.corroborates || finding.hosts.size() > 1 || finding.cables.size() > 1 ||
      std::ranges::count(finding.ports, false, &model::NamedPort::is_adapter) > 0)
    return;
  finding.may_be_restart = finding.is_unsettled = false;
  if (finding.host == nullptr) finding.may_lie_elsewhere = false;
  if (effect.kind == Kind::link_errors) finding.certainty = std::max(finding.certainty, Certainty::likely);
}

/// By name, which a plan and a topology spell alike.
std::vector<std::string> culprit_names(const Symptom& finding) {
  const auto name = [](const model::NamedPort& port) {
    return fmt::format("{}:{}", lower_case(port.host.value_or(port.name)), port.number.value_or(0));
  };
  std::vector<std::string> names;
  names.reserve(finding.cables.size() + finding.ports.size());
  for (const model::Cable& cable : finding.cables)
    names.push_back(std::min(name(cable.ends[0]), name(cable.ends[1])) +
                    std::max(name(cable.ends[0]), name(cable.ends[1])));
  std::ranges::transform(finding.ports, std::back_inserter(names), name);
  return names;
}

bool is_of_fabric(const Symptom& symptom) { return symptom.origin <= model::Origin::fabric_store; }

Symptom cause_of(std::span<Explanation* const> group) {
  std::vector<const Symptom*> members;
  members.reserve(group.size());
  for (const Explanation* each : group) members.push_back(&each->cause);
  Symptom finding = *members.front();
  for (const Symptom* member : std::span(members).subspan(1)) add_member(finding, *member);
  if (finding.addresses.empty()) {
    std::ranges::sort(finding.hosts);
    finding.hosts.erase(std::ranges::unique(finding.hosts).begin(), finding.hosts.end());
  }
  if (const auto finish = std::exchange(finding.finish, nullptr)) finish(finding, members);
  // Acknowledging a finding with several culprits must not cover the next one to join them.
  if (is_of_fabric(finding) && !finding.is_complete && finding.severity != Severity::info &&
      finding.cables.size() + finding.ports.size() > 1)
    finding.id += '/' + rules::fingerprint(culprit_names(finding));
  return finding;
}

/// `view` is the same finding from another source, which may be surer of it, or know when it began.
void take_best_of(Symptom& finding, Symptom view, const Context& context) {
  if (view.host == nullptr) return;
  finding.severity = std::max(finding.severity, view.severity);
  finding.certainty = std::max(finding.certainty, view.certainty);
  finding.may_lie_elsewhere = finding.may_lie_elsewhere && view.may_lie_elsewhere;
  date_finding(view, context);
  if (view.first_seen && view.first_seen <= finding.first_seen.value_or(Time::max()))
    std::tie(finding.since, finding.first_seen) = std::tie(view.since, view.first_seen);
}

/// A host's rules say "mlx5_0:1", which is enough only where the verdict is about that host alone.
void name_host_among_many(Symptom& finding, const Context& context) {
  if (finding.host == nullptr || finding.host->is_remote) return;
  const model::Host& host = *finding.host;
  if (host.name) {
    if (context.inventory.examined_hosts > 1) finding.summary.insert(0, *host.name + ": ");
  } else if (!host.label.empty()) {
    finding.summary.insert(0, (host.title.empty() ? host.label : host.title) + ": ");
  }
}

Symptom finding_of(std::span<Explanation* const> group, const Context& context) {
  Symptom finding = cause_of(group);
  std::vector<Observation> from_others;
  std::vector<const Symptom*> second_views;
  std::set<const model::Flow*> flows(finding.flows.begin(), finding.flows.end());
  for (const Explanation* each : group) {
    for (const Symptom& effect : each->effects) {
      if (effect.use == Use::finding) continue;
      const bool is_own =
          effect.origin == finding.origin && effect.host == finding.host && !effect.is_complete;
      if (is_own) add_own_effect(finding, effect);
      // No more of one source than of all can be kept.
      if (!is_own) append(from_others, effect.evidence, kMaxObservations * kMaxObservations);
      add_flows(finding, effect, flows);
      weigh_effect(finding, effect);
      if (effect.id == finding.id && !is_own && !effect.is_complete) second_views.push_back(&effect);
    }
  }
  if (finding.is_unsettled && !finding.may_be_restart) {
    finding.may_be_restart = true;
    finding.certainty = std::min(finding.certainty, Certainty::likely);
    finding.action.insert(
        0, "Links have only just gone down or come up, so check again in a few minutes. If it stays: ");
  }
  if (!finding.is_complete) {
    date_finding(finding, context);
    doubt_if_straddling(finding);
  }
  for (const Symptom* view : second_views) take_best_of(finding, *view, context);
  complete_culprits(finding, context.inventory);
  name_host_among_many(finding, context);
  if (!from_others.empty()) add_evidence(finding, from_others);
  return finding;
}

}  // namespace

void add_evidence(model::Finding& finding, const std::vector<Observation>& more) {
  for (const Observation& seen : more) {
    const auto says_it = [&](const Observation& known) {
      return known.source == seen.source && known.text == seen.text;
    };
    if (std::ranges::none_of(finding.evidence, says_it)) finding.evidence.push_back(seen);
  }
  std::set<std::string> sources;
  std::vector<Observation> rest;
  for (Observation& seen : std::exchange(finding.evidence, {}))
    (sources.insert(seen.source).second ? finding.evidence : rest).push_back(std::move(seen));
  std::ranges::move(rest, std::back_inserter(finding.evidence));
  if (finding.evidence.size() > kMaxObservations) finding.evidence.resize(kMaxObservations);
}

void mark_route(std::vector<model::Observation>& evidence, bool is_sure) {
  for (model::Observation& seen : evidence) {
    if (!is_sure) seen.text += "; the fault lies on one of the paths that it may take";
    seen.values.emplace_back("route", is_sure ? "certain" : "possible");
  }
}

std::vector<Symptom> findings_of(std::deque<Explanation> explanations, const Context& context) {
  std::vector<std::vector<Explanation*>> groups;
  std::map<std::string_view, std::size_t> by_name;
  for (Explanation& each : explanations) {
    const std::string& name = each.cause.group;
    const std::size_t index =
        name.empty() ? groups.size() : by_name.try_emplace(name, groups.size()).first->second;
    if (index == groups.size()) groups.emplace_back();
    groups[index].push_back(&each);
  }
  std::vector<Symptom> findings;
  findings.reserve(groups.size());
  std::map<const Explanation*, std::size_t> finding_for;
  for (const std::vector<Explanation*>& group : groups) {
    for (const Explanation* each : group) finding_for[each] = findings.size();
    findings.push_back(finding_of(group, context));
    if (const Explanation* cause = group.front()->possible_cause)
      findings.back().possible_cause = findings[finding_for.at(cause)].id;
  }
  return findings;
}

}  // namespace fabscope::verdict
