#include "diagnose/past/dating.h"

#include <set>

#include "diagnose/past/stretches.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using model::ErrorInterval;
using model::Event;
using model::Finding;
using model::Kind;
using model::PortId;
namespace change = model::change;

constexpr std::string_view kDeltaSuffix = "_rise";
constexpr int kPausesOfPeace = 3;

struct Onset {
  Time at;
  const model::History* history = nullptr;
  /// The event that is the fault itself, if it is one.
  const Event* event = nullptr;
  /// The store shows a time just before, when all was well.
  bool is_start = true;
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

/// The last such event before `end`. With none, a fault of a link that the store shows was there all along.
std::optional<Onset> onset_by_event(const Finding& finding, const std::set<PortId>& ports,
                                    std::span<const model::History> histories, Time end = Time::max()) {
  const std::vector<std::string_view> kinds = events_that_begin(finding.kind);
  for (const model::History& history : histories) {
    for (auto event = history.events.rbegin(); !kinds.empty() && event != history.events.rend(); ++event) {
      const bool is_ours =
          event->port ? concerns(*event, ports) : !finding.id.starts_with("subnet-manager/lost/");
      if (event->at < end && std::ranges::count(kinds, event->kind) > 0 && is_ours)
        return Onset{event->at, &history, &*event, !follows_gap(history, event->at)};
    }
  }
  if (finding.kind != Kind::link_degraded && finding.kind != Kind::link_missing &&
      finding.kind != Kind::port_down)
    return std::nullopt;
  for (const model::History& history : histories) {
    // A host that is short of ports, with none to name, may have lost any of them on the way.
    const bool may_be_later =
        ports.empty() && !history.is_of_fabric &&
        std::ranges::any_of(history.events, [&](const Event& event) {
          return event.kind == change::kLinkRate || std::ranges::count(kinds, event.kind) > 0;
        });
    if (!may_be_later &&
        std::ranges::count(finding.evidence, history.source, &model::Observation::source) > 0)
      return Onset{history.recorded_from, &history, nullptr, false};
  }
  return std::nullopt;
}

/// The counters whose rise the finding gives as evidence.
Trail trail_of(const Finding& finding, std::span<const PortId> ports, const Past& past) {
  if (finding.kind == Kind::link_flapping) return past.trail(ports, counts_falls);
  std::set<std::string_view> counters;
  for (const model::Observation& seen : finding.evidence) {
    for (const auto& [key, value] : seen.values) {
      if (key.ends_with(kDeltaSuffix))
        counters.insert(std::string_view(key).substr(0, key.size() - kDeltaSuffix.size()));
    }
  }
  return past.trail(ports, [&](std::string_view counter) { return counters.contains(counter); });
}

/// The first spell since the last long peace. In a range, peace within the range does not count.
ErrorInterval start_of_run(const Trail& trail, Duration peace) {
  const std::vector<ErrorInterval> error_intervals = trail.error_intervals();
  ErrorInterval start = error_intervals.front();
  Duration last_age = start.last_age;
  for (const ErrorInterval& spell : error_intervals) {
    if (last_age - spell.first_age > peace) start = spell;
    last_age = std::min(last_age, spell.last_age);
    if (trail.history->is_chosen_range && spell.first_age < trail.history->length) break;
  }
  return start;
}

/// How long the counters usually stood still between two rises of the run. A quiet time that is no longer
/// than this says nothing of where the run begins or ends.
Duration usual_pause(const Trail& trail, const ErrorInterval& start, const ErrorInterval& end) {
  std::uint64_t most = 0;
  for (const auto& [name, error_intervals] : trail.counters) {
    std::uint64_t sweeps = 0;
    for (const ErrorInterval& spell : *error_intervals)
      sweeps += spell.first_age <= start.first_age ? spell.sweeps : 0;
    most = std::max(most, sweeps);
  }
  const auto pauses = static_cast<std::int64_t>(std::clamp<std::uint64_t>(most, 2, INT32_MAX) - 1);
  return std::max(((start.first_age - end.last_age) / pauses) - (2 * trail.history->last_interval),
                  Duration::zero());
}

/// The first event from `start` on that concerns those ports and may have mended them.
std::optional<Time> next_change(const model::History& history, const std::set<PortId>& ports, Time start) {
  const auto found = std::ranges::find_if(history.events, [&](const Event& event) {
    return event.at >= start && event.kind != change::kLinkDown && event.kind != change::kCleared &&
           concerns(event, ports);
  });
  return found == history.events.end() ? std::nullopt : std::optional(found->at);
}

/// Compares the two halves of the run. Empty if it is too short or too thin to tell.
std::string_view trend_of(const Trail& trail, const ErrorInterval& start) {
  constexpr std::uint64_t kMinCount = 20;
  constexpr std::uint64_t kMinSweeps = 4;
  const model::History& history = *trail.history;
  const Duration sweep = history.length / std::max<std::uint64_t>(history.sweeps, 1);
  const std::uint64_t all = trail.risen_within(start.first_age + 1ns);
  const std::uint64_t lately = trail.risen_within(start.first_age / 2);
  if (all < kMinCount || start.first_age < std::min<Duration>(kMinSweeps * sweep, 10min)) return {};
  if (lately == 0) return "stopped";
  if (lately / 2 > all - lately) return "getting worse";
  return (all - lately) / 2 > lately ? "easing" : "steady";
}

std::optional<Onset> onset_by_counters(Finding& finding, std::span<const PortId> ports, const Past& past) {
  const Trail trail = trail_of(finding, ports, past);
  if (trail.history == nullptr) return std::nullopt;
  const ErrorInterval start = start_of_run(trail, finding.kind == Kind::link_flapping ? 24h : 6h);
  const std::uint64_t count = trail.risen_within(start.first_age + 1ns);
  model::Observation seen{trail.history->source,
                          fmt::format("{} counted since {}", grouped(count), readable(start.first)),
                          {{"count_since", count}}};
  const model::History& history = *trail.history;
  const ErrorInterval end = std::ranges::min(trail.error_intervals(), {}, &ErrorInterval::last_age);
  const Duration pause = usual_pause(trail, start, end);
  // The first sweep has no rise, so the second is the earliest that can show one.
  const Duration quiet_before = history.recorded_length - start.first_age - (history.first_interval * 3 / 2);
  const bool reaches_back = !start.is_from_zero && quiet_before / kPausesOfPeace <= pause;
  if (reaches_back) seen.text += ", and the store does not reach back to a time without them";
  const bool has_ended = end.last_age > 2 * history.last_interval && end.last_age / kPausesOfPeace > pause;
  if (has_ended && finding.kind != Kind::link_flapping) finding.until = end.last;
  // Outside a range, a link is reported only while it is still flapping.
  if (has_ended && finding.kind == Kind::link_flapping && history.is_chosen_range)
    finding.until = next_change(history, {ports.begin(), ports.end()}, end.last).value_or(end.last);
  if (const std::string_view trend = trend_of(trail, start); !trend.empty()) {
    seen.text += fmt::format("; {}", trend);
    seen.values.emplace_back("trend", std::string(trend));
    if (trend == "getting worse") finding.summary += ", and getting worse";
  }
  if (finding.kind != Kind::link_flapping || seen.values.size() > 1)
    finding.evidence.push_back(std::move(seen));
  return Onset{start.first, &history, nullptr, !reaches_back && !follows_gap(history, start.first)};
}

/// Those of the culprits' own nodes come first.
void tell_what_came_before(Finding& finding, const std::set<PortId>& ports, const Onset& onset) {
  constexpr Duration kJustBefore = 5min;
  constexpr std::size_t kMaxTold = 3;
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
       "just before, " + listed(texts, kMaxTold),
       {{"changes_before", std::uint64_t{before.size()}}, {"change", before.front()->kind}}});
}

void take_onset(Finding& finding, const std::set<PortId>& ports, const Onset& onset) {
  finding.first_seen = std::min(finding.first_seen.value_or(onset.at), onset.at);
  if (!onset.is_start) return;
  finding.since = std::min(finding.since.value_or(onset.at), onset.at);
  if (finding.severity != model::Severity::info) tell_what_came_before(finding, ports, onset);
}

}  // namespace

void date_findings(std::span<Finding> findings, const Past& past) {
  for (Finding& finding : findings) {
    // A note about many cables has no one beginning.
    if (past.empty() || (finding.severity == model::Severity::info && finding.cables.size() > 1)) continue;
    const std::vector<PortId> ports = ports_blamed(finding);
    const std::set<PortId> distinct(ports.begin(), ports.end());
    const bool begins_by_event =
        finding.kind != Kind::link_errors && !events_that_begin(finding.kind).empty();
    std::optional<Onset> onset;
    if (finding.first_seen && past.is_of_range()) {
      // Its rule has found the stretch in which it was worst.
      onset = {*finding.first_seen, &past.histories().front(), nullptr, finding.since.has_value()};
    } else if (!begins_by_event) {
      onset = onset_by_counters(finding, ports, past);
    }
    if (!onset) onset = onset_by_event(finding, distinct, past.histories());
    if (onset) take_onset(finding, distinct, *onset);
  }
}

void date_ended_finding(Finding& finding, const model::History& history, const model::EarlierState& state) {
  const std::vector<PortId> ports = ports_blamed(finding);
  const std::set<PortId> distinct(ports.begin(), ports.end());
  take_onset(finding, distinct,
             onset_by_event(finding, distinct, {&history, 1}, state.until)
                 .value_or(Onset{state.at, &history, nullptr, false}));
  const bool is_of_link =
      !finding.cables.empty() || finding.kind == Kind::port_down || finding.kind == Kind::link_degraded;
  finding.until =
      is_of_link ? next_change(history, distinct, state.until).value_or(state.until) : state.until;
}

}  // namespace fabscope::diagnose
