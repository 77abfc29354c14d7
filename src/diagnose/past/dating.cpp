#include "diagnose/past/dating.h"

#include <set>

#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using evidence::Event;
using evidence::Finding;
using evidence::Kind;
using evidence::PortId;
using evidence::Spell;
namespace change = evidence::change;

constexpr std::string_view kRiseSuffix = "_rise";

struct Onset {
  Time at;
  const evidence::History* history = nullptr;
  /// The event that is the fault itself, if it is one.
  const Event* event = nullptr;
};

std::vector<std::string_view> events_that_begin(Kind kind) {
  switch (kind) {
    case Kind::link_missing:
    case Kind::no_response:
    case Kind::port_down: return {change::kLinkDown, change::kNodeGone};
    case Kind::link_degraded: return {change::kLinkRate, change::kLinkUp};
    case Kind::link_errors: return {change::kLinkQuality};
    case Kind::link_miswired:
    case Kind::cables_swapped: return {change::kLinkUp};
    case Kind::subnet_manager: return {change::kManager};
    case Kind::route_broken:
    case Kind::credit_loop: return {change::kRoutes};
    case Kind::duplicate_id:
    case Kind::quarantined: return {change::kDiscovery};
    default: return {};
  }
}

bool concerns(const Event& event, const std::set<PortId>& ports) {
  return (event.port && ports.contains(*event.port)) || (event.peer && ports.contains(*event.peer));
}

std::optional<Onset> onset_by_event(Kind kind, const std::set<PortId>& ports, const Past& past) {
  const std::vector<std::string_view> kinds = events_that_begin(kind);
  for (const evidence::History& history : past.histories()) {
    for (auto event = history.events.rbegin(); !kinds.empty() && event != history.events.rend(); ++event) {
      if (std::ranges::count(kinds, event->kind) > 0 && (!event->port || concerns(*event, ports)))
        return Onset{event->at, &history, &*event};
    }
  }
  return std::nullopt;
}

/// The counters whose rise the finding gives as evidence.
Trail trail_of(const Finding& finding, std::span<const PortId> ports, const Past& past) {
  if (finding.kind == Kind::link_flapping) return past.trail(ports, counts_falls);
  std::set<std::string_view> counters;
  for (const evidence::Observation& seen : finding.evidence) {
    for (const auto& [key, value] : seen.values) {
      if (key.ends_with(kRiseSuffix))
        counters.insert(std::string_view(key).substr(0, key.size() - kRiseSuffix.size()));
    }
  }
  return past.trail(ports, [&](std::string_view counter) { return counters.contains(counter); });
}

/// The first spell since the last long peace.
Spell start_of_run(const Trail& trail, Duration peace) {
  const std::vector<Spell> spells = trail.spells();
  Spell start = spells.front();
  Duration last_age = start.last_age;
  for (const Spell& spell : spells) {
    if (last_age - spell.first_age > peace) start = spell;
    last_age = std::min(last_age, spell.last_age);
  }
  return start;
}

/// Compares the two halves of the run. Empty if it is too short or too thin to tell.
std::string_view trend_of(const Trail& trail, const Spell& start) {
  constexpr std::uint64_t kLeastCount = 20;
  constexpr std::uint64_t kLeastSweeps = 4;
  const evidence::History& history = *trail.history;
  const Duration sweep = history.length / std::max<std::uint64_t>(history.sweeps, 1);
  const std::uint64_t all = trail.risen_within(start.first_age + 1ns);
  const std::uint64_t lately = trail.risen_within(start.first_age / 2);
  if (all < kLeastCount || start.first_age < std::min<Duration>(kLeastSweeps * sweep, 10min)) return {};
  if (lately == 0) return "stopped";
  if (lately / 2 > all - lately) return "getting worse";
  return (all - lately) / 2 > lately ? "easing" : "steady";
}

std::optional<Onset> onset_by_counters(Finding& finding, std::span<const PortId> ports, const Past& past) {
  const Trail trail = trail_of(finding, ports, past);
  if (trail.history == nullptr) return std::nullopt;
  const Spell start = start_of_run(trail, finding.kind == Kind::link_flapping ? 24h : 6h);
  const std::uint64_t count = trail.risen_within(start.first_age + 1ns);
  evidence::Observation seen{trail.history->source,
                             fmt::format("{} counted since {}", grouped(count), readable(start.first)),
                             {{"count_since", count}}};
  // The first sweep has no rise, so the second is the earliest that can show one.
  if (trail.history->length - start.first_age <=
      trail.history->length / std::max<std::uint64_t>(trail.history->sweeps - 1, 1))
    seen.text += ", which is as far back as was looked";
  if (const std::string_view trend = trend_of(trail, start); !trend.empty()) {
    seen.text += fmt::format("; {}", trend);
    seen.values.emplace_back("trend", std::string(trend));
    if (trend == "getting worse") finding.summary += ", and getting worse";
  }
  if (finding.kind != Kind::link_flapping || seen.values.size() > 1)
    finding.evidence.push_back(std::move(seen));
  return Onset{start.first, trail.history};
}

/// Those of the culprits' own nodes come first.
void tell_what_came_before(Finding& finding, const std::set<PortId>& ports, const Onset& onset) {
  constexpr Duration kJustBefore = 5min;
  constexpr std::size_t kMostTold = 3;
  std::vector<const Event*> before;
  for (const Event& event : onset.history->events) {
    const bool is_the_fault = onset.event != nullptr && event.at == onset.at;
    const bool is_a_fall = finding.kind == Kind::link_flapping && event.at == onset.at;
    if (event.at <= onset.at && onset.at - event.at <= kJustBefore && !is_the_fault && !is_a_fall &&
        event.kind != change::kStarted)
      before.push_back(&event);
  }
  if (before.empty()) return;
  std::set<Guid> nodes;
  for (const PortId& port : ports) nodes.insert(port.guid);
  std::ranges::reverse(before);
  std::ranges::stable_partition(before, [&](const Event* event) {
    return nodes.contains(event->port.value_or(PortId{}).guid) ||
           nodes.contains(event->peer.value_or(PortId{}).guid);
  });
  std::vector<std::string> texts;
  texts.reserve(before.size());
  for (const Event* event : before)
    texts.push_back(event->at == onset.at
                        ? event->text
                        : fmt::format("{} ({} earlier)", event->text, readable(onset.at - event->at)));
  finding.evidence.push_back(
      {onset.history->source,
       "just before, " + listed(texts, kMostTold),
       {{"changes_before", std::uint64_t{before.size()}}, {"change", before.front()->kind}}});
}

void note_reach(const evidence::History& history, Time now, evidence::Coverage& coverage) {
  coverage.examined["sweeps"] += history.sweeps;
  const Duration sweep = history.length / std::max<std::uint64_t>(history.sweeps, 1);
  if (!history.asked_until && (elapsed(history.last, now) - 1min) / 5 > sweep)
    coverage.skipped.push_back({"present", fmt::format("{} ends at {}, so this is how things were then",
                                                       history.source, readable(history.last))});
}

}  // namespace

void note_histories(const Past& past, Time now, evidence::Coverage& coverage) {
  for (const evidence::History& history : past.histories()) note_reach(history, now, coverage);
}

void date_findings(std::span<Finding> findings, const Past& past) {
  for (Finding& finding : findings) {
    // A note about many cables has no one beginning.
    if (past.empty() || (finding.severity == evidence::Severity::info && finding.cables.size() > 1)) continue;
    const std::vector<PortId> ports = ports_blamed(finding);
    const std::set<PortId> distinct(ports.begin(), ports.end());
    const bool begins_by_event =
        finding.kind != Kind::link_errors && !events_that_begin(finding.kind).empty();
    std::optional<Onset> onset = begins_by_event ? std::nullopt : onset_by_counters(finding, ports, past);
    if (!onset) onset = onset_by_event(finding.kind, distinct, past);
    if (!onset) continue;
    finding.since = std::min(finding.since.value_or(onset->at), onset->at);
    if (finding.severity != evidence::Severity::info) tell_what_came_before(finding, distinct, *onset);
  }
}

}  // namespace fabscope::diagnose
