#include "verdict/activity.h"

#include "rules/past/dating.h"

namespace fabscope::verdict {
namespace {

using model::History;

/// An increase shows only in the sweep after it, and the clocks of two hosts differ.
Duration leeway_of(const History& history) {
  const auto gaps = static_cast<Duration::rep>(std::max<std::uint64_t>(history.sweeps, 2) - 1);
  return std::min<Duration>(history.length / gaps, 24h) * 2 + 1min;
}

}  // namespace

Activity::Activity(const Context& context) : context_(context) {
  for (const History& history : context.evidence.histories) {
    if (!history.is_of_fabric) continue;
    Time& started = stores_.emplace_back(&history, Time::min()).second;
    for (const model::Event& event : context.events_of(history)) {
      if (event.kind == model::change::kStarted) started = std::max(started, event.at);
      if (event.kind == model::change::kRoutes) last_rerouting_ = std::max(last_rerouting_, event.at);
    }
  }
}

const History* Activity::store_covering(const Period& period) const {
  for (const auto& [history, started] : stores_) {
    if (history->first <= period.first && history->last >= period.last && started <= period.first)
      return history;
  }
  return nullptr;
}

bool Activity::was_dormant(const Symptom& fault, const Period& period) {
  const History* history = store_covering(period);
  if (history == nullptr || fault.origin > model::Origin::fabric_store) return false;
  const auto [entry, is_new] = dated_.try_emplace(&fault, fault);
  Symptom& dated = entry->second;
  if (is_new && !dated.is_complete) date_finding(dated, context_);
  // A fault with no date is one that the store knows nothing of.
  if (!dated.since && !dated.first_seen) return false;
  if (dated.kind != Kind::link_errors && dated.kind != Kind::link_flapping)
    return (dated.since && elapsed(period.last, *dated.since) > leeway_of(*history)) ||
           (dated.until && elapsed(*dated.until, period.first) > leeway_of(*history));
  return std::ranges::none_of(
      ports_blamed(dated), [&](const model::PortId& port) { return counted_harm(*history, port, period); });
}

bool counted_harm(const History& history, const model::PortId& port, const Period& period) {
  const auto counters = history.error_intervals.find(port);
  if (counters == history.error_intervals.end()) return false;
  return std::ranges::any_of(counters->second, [&](const auto& counter) {
    return (counter.first == model::kSeenDown || counts_lost_packets(model::role_of(counter.first))) &&
           std::ranges::any_of(counter.second, [&](const model::ErrorInterval& interval) {
             return elapsed(interval.last, period.first) <= leeway_of(history) &&
                    elapsed(period.last, interval.first) <= leeway_of(history);
           });
  });
}

}  // namespace fabscope::verdict
