#include "rules/past/dating.h"

#include <ranges>
#include <set>

#include "rules/link/outages.h"
#include "rules/past/stretches.h"
#include "rules/past/trail.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using model::ErrorInterval;
using model::Event;
using model::PortId;
namespace change = model::change;

constexpr int kPausesOfPeace = 3;

struct Onset {
  Time at;
  /// The event that is the fault itself, if it is one.
  const Event* event = nullptr;
  /// The store shows a time just before, when all was well.
  bool is_start = true;
};

bool concerns(const Event& event, const std::set<PortId>& ports) {
  return (event.port && ports.contains(*event.port)) || (event.peer && ports.contains(*event.peer));
}

/// The last such event before `end`. With none, a fault of a link that the store shows was there all along.
std::optional<Onset> onset_by_event(const Symptom& symptom, const std::set<PortId>& ports,
                                    std::span<const Event> events, Time end = Time::max()) {
  const model::History& history = *symptom.history;
  const auto is_onset = [&](const Event& event) {
    return std::ranges::count(info_of(symptom.kind).onsets, event.kind) > 0;
  };
  for (const Event& event : std::views::reverse(events)) {
    const bool is_ours = event.port ? concerns(event, ports) : symptom.fault != Fault::lost_manager;
    if (event.at < end && is_onset(event) && is_ours)
      return Onset{event.at, &event, !follows_gap(history, event.at)};
  }
  if (symptom.stores.empty() || (symptom.kind != Kind::link_degraded && symptom.kind != Kind::link_missing &&
                                 symptom.kind != Kind::port_down))
    return std::nullopt;
  // A host that is short of ports, with none to name, may have lost any of them on the way.
  const bool may_be_later =
      ports.empty() && !history.is_of_fabric && std::ranges::any_of(events, [&](const Event& event) {
        return event.kind == change::kLinkRate || is_onset(event);
      });
  return may_be_later ? std::nullopt : std::optional(Onset{history.recorded_from, nullptr, false});
}

/// The first interval since the last long peace. In a range, peace within the range does not count.
ErrorInterval start_of_run(const model::History& history, const Trail& trail, Duration peace) {
  const std::vector<ErrorInterval> error_intervals = trail.error_intervals();
  ErrorInterval start = error_intervals.front();
  Duration last_age = start.last_age;
  for (const ErrorInterval& interval : error_intervals) {
    if (last_age - interval.first_age > peace) start = interval;
    last_age = std::min(last_age, interval.last_age);
    if (history.is_chosen_range && interval.first_age < history.length) break;
  }
  return start;
}

/// How long the counters usually stood still between two increases of the run. A quiet time that is no longer
/// than this says nothing of where the run begins or ends.
Duration usual_pause(const model::History& history, const Trail& trail, const ErrorInterval& start,
                     const ErrorInterval& end) {
  std::uint64_t most = 0;
  for (const auto& [name, error_intervals] : trail.counters) {
    std::uint64_t sweeps = 0;
    for (const ErrorInterval& interval : *error_intervals)
      sweeps += interval.first_age <= start.first_age ? interval.sweeps : 0;
    most = std::max(most, sweeps);
  }
  const auto pauses = static_cast<std::int64_t>(std::clamp<std::uint64_t>(most, 2, INT32_MAX) - 1);
  return std::max(((start.first_age - end.last_age) / pauses) - (2 * history.last_interval),
                  Duration::zero());
}

/// The first event from `start` on that concerns those ports and may have mended them.
std::optional<Time> next_change(std::span<const Event> events, const std::set<PortId>& ports, Time start) {
  const auto found = std::ranges::find_if(events, [&](const Event& event) {
    return event.at >= start && event.kind != change::kLinkDown && event.kind != change::kCleared &&
           concerns(event, ports);
  });
  return found == events.end() ? std::nullopt : std::optional(found->at);
}

/// Compares the two halves of the run. Empty if it is too short or too thin to tell.
std::string_view trend_of(const model::History& history, const Trail& trail, const ErrorInterval& start) {
  constexpr std::uint64_t kMinCount = 20;
  constexpr std::uint64_t kMinSweeps = 4;
  const Duration sweep = history.length / std::max<std::uint64_t>(history.sweeps, 1);
  const std::uint64_t all = trail.increase_within(start.first_age + 1ns);
  const std::uint64_t lately = trail.increase_within(start.first_age / 2);
  if (all < kMinCount || start.first_age < std::min<Duration>(kMinSweeps * sweep, 10min)) return {};
  if (lately == 0) return "stopped";
  if (lately / 2 > all - lately) return "getting worse";
  return (all - lately) / 2 > lately ? "easing" : "steady";
}

std::optional<Onset> onset_by_counters(Symptom& symptom, std::span<const PortId> ports,
                                       std::span<const Event> events) {
  const model::History& history = *symptom.history;
  const Trail trail(history, ports, [&](std::string_view counter) {
    return symptom.kind == Kind::link_flapping ? shows_link_down(counter)
                                               : symptom.counters.contains(counter);
  });
  if (trail.counters.empty()) return std::nullopt;
  const ErrorInterval start = start_of_run(history, trail, symptom.kind == Kind::link_flapping ? 24h : 6h);
  const std::uint64_t count = trail.increase_within(start.first_age + 1ns);
  model::Observation seen{history.source,
                          fmt::format("{} counted since {}", grouped(count), readable(start.first)),
                          {{"count_since", count}}};
  const ErrorInterval end = std::ranges::min(trail.error_intervals(), {}, &ErrorInterval::last_age);
  const Duration pause = usual_pause(history, trail, start, end);
  // The first sweep has no delta, so the second is the earliest that can show one.
  const Duration quiet_before = history.recorded_length - start.first_age - (history.first_interval * 3 / 2);
  const bool reaches_back = !start.is_from_zero && quiet_before / kPausesOfPeace <= pause;
  if (reaches_back) seen.text += ", and the store does not reach back to a time without them";
  const bool has_ended = end.last_age > 2 * history.last_interval && end.last_age / kPausesOfPeace > pause;
  if (has_ended && symptom.kind != Kind::link_flapping) symptom.until = end.last;
  // Outside a range, a link is reported only while it is still flapping.
  if (has_ended && symptom.kind == Kind::link_flapping && history.is_chosen_range)
    symptom.until = next_change(events, {ports.begin(), ports.end()}, end.last).value_or(end.last);
  if (const std::string_view trend = trend_of(history, trail, start); !trend.empty()) {
    seen.text += fmt::format("; {}", trend);
    seen.values.emplace_back("trend", std::string(trend));
    if (trend == "getting worse") symptom.summary += ", and getting worse";
  }
  if (symptom.kind != Kind::link_flapping || seen.values.size() > 1)
    symptom.evidence.push_back(std::move(seen));
  return Onset{start.first, nullptr, !reaches_back && !follows_gap(history, start.first)};
}

/// What its own store saw anywhere, and what any source saw at the culprits' nodes, which comes first.
void tell_what_came_before(Symptom& symptom, const std::set<PortId>& ports, const Onset& onset,
                           const Context& context) {
  constexpr Duration kJustBefore = 5min;
  constexpr std::size_t kMaxTold = 3;
  std::set<PortId> nodes;
  for (const PortId& port : ports) nodes.insert(port.node());
  std::vector<const Event*> before;
  const auto add = [&](const Event* event) {
    const bool is_the_fault =
        event->at == onset.at && (onset.event != nullptr || symptom.kind == Kind::link_flapping);
    if (event->at <= onset.at && onset.at - event->at <= kJustBefore && !is_the_fault &&
        event->kind != change::kStarted)
      before.push_back(event);
  };
  for (const Event& event : context.events_of(*symptom.history)) add(&event);
  for (const PortId& node : nodes) std::ranges::for_each(context.evidence.events.at_node(node), add);
  if (before.empty()) return;
  std::ranges::sort(before, std::greater(), [&](const Event* event) {
    const bool is_near = nodes.contains(event->port.value_or(PortId{}).node()) ||
                         nodes.contains(event->peer.value_or(PortId{}).node());
    return std::tuple(is_near, event->at, event);
  });
  before.erase(std::ranges::unique(before).begin(), before.end());
  std::vector<std::string> texts;
  texts.reserve(before.size());
  for (const Event* event : before)
    texts.push_back(event->at == onset.at
                        ? event->text
                        : fmt::format("{} ({} earlier)", event->text, readable(onset.at - event->at)));
  symptom.evidence.push_back(
      {before.front()->source,
       "just before, " + listed(texts, kMaxTold),
       {{"changes_before", std::uint64_t{before.size()}}, {"change", before.front()->kind}}});
}

/// The store cannot date a state that only a later view of its subnet shows.
bool is_seen_after_store(const Symptom& symptom, const Context& context) {
  const auto& fabric = context.evidence.fabric;
  return fabric && symptom.history->is_of_fabric &&
         std::ranges::any_of(fabric->subnets, [&](const auto& subnet) {
           return subnet.history && &context.evidence.histories[*subnet.history] == symptom.history &&
                  subnet.seen_at > symptom.history->newest;
         });
}

void take_onset(Symptom& symptom, const std::set<PortId>& ports, const Onset& onset, const Context& context) {
  symptom.first_seen = std::min(symptom.first_seen.value_or(onset.at), onset.at);
  if (!onset.is_start) return;
  symptom.since = std::min(symptom.since.value_or(onset.at), onset.at);
  if (symptom.severity != Severity::info) tell_what_came_before(symptom, ports, onset, context);
}

}  // namespace

void date_finding(Symptom& symptom, const Context& context) {
  // A note about many cables has no one beginning.
  if (symptom.history == nullptr || (symptom.severity == Severity::info && symptom.cables.size() > 1)) return;
  const std::span<const Event> events = context.events_of(*symptom.history);
  const std::vector<PortId> ports = ports_blamed(symptom);
  const std::set<PortId> distinct(ports.begin(), ports.end());
  std::optional<Onset> onset;
  if (symptom.first_seen && symptom.history->is_chosen_range) {
    onset = {*symptom.first_seen, nullptr, symptom.since.has_value()};
  } else if (symptom.kind == Kind::link_errors || info_of(symptom.kind).onsets.front().empty()) {
    onset = onset_by_counters(symptom, ports, events);
  }
  if (!onset && !is_seen_after_store(symptom, context)) onset = onset_by_event(symptom, distinct, events);
  if (onset) take_onset(symptom, distinct, *onset, context);
}

void date_ended_finding(Symptom& symptom, const model::EarlierState& state, const Context& context) {
  const std::span<const Event> events = context.events_of(*symptom.history);
  const std::vector<PortId> ports = ports_blamed(symptom);
  const std::set<PortId> distinct(ports.begin(), ports.end());
  take_onset(symptom, distinct,
             onset_by_event(symptom, distinct, events, state.until).value_or(Onset{state.at, nullptr, false}),
             context);
  const bool is_of_link =
      !symptom.cables.empty() || symptom.kind == Kind::port_down || symptom.kind == Kind::link_degraded;
  symptom.until = is_of_link ? next_change(events, distinct, state.until).value_or(state.until) : state.until;
}

}  // namespace fabscope::rules
