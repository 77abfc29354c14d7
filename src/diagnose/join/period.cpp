#include "diagnose/join/period.h"

#include "diagnose/bit_errors.h"
#include "diagnose/past/past.h"

namespace fabscope::diagnose {
namespace {

using model::History;

/// A rise shows only in the sweep after it, and the clocks of two hosts differ.
Duration leeway_of(const History& history) {
  const auto gaps = static_cast<Duration::rep>(std::max<std::uint64_t>(history.sweeps, 2) - 1);
  return std::min<Duration>(history.length / gaps, 24h) * 2 + 1min;
}

bool happened_since(const History& history, std::string_view kind, Time time) {
  return std::ranges::any_of(
      history.events, [&](const model::Event& event) { return event.kind == kind && event.at > time; });
}

}  // namespace

std::optional<Period> period_of_sources(const model::Finding& finding, const model::Evidence& evidence) {
  const auto is_source = [&](const std::string& name) {
    return std::ranges::count(finding.evidence, name, &model::Observation::source) > 0;
  };
  Period period;
  for (const model::Capture& capture : evidence.captures) {
    if (is_source(capture.name()) || std::ranges::any_of(capture.files, is_source))
      period.include(capture.first_seen, capture.last_seen);
  }
  for (const model::Mesh& mesh : evidence.meshes) {
    if (!mesh.results.empty() && is_source(mesh.source))
      period.include(mesh.results.front().at, mesh.results.back().at + mesh.results.back().elapsed);
  }
  return period.first <= period.last ? std::optional(period) : std::nullopt;
}

const History* witness_of(const Period& period, std::span<const History> histories) {
  const auto found = std::ranges::find_if(histories, [&](const History& history) {
    return history.is_of_fabric && history.first <= period.first && history.last >= period.last &&
           !happened_since(history, model::change::kStarted, period.first);
  });
  return found == histories.end() ? nullptr : &*found;
}

bool was_rerouted_since(Time time, std::span<const History> histories) {
  return std::ranges::any_of(histories, [&](const History& history) {
    return happened_since(history, model::change::kRoutes, time);
  });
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

bool was_dormant(const model::Finding& fault, const Period& period, std::span<const History> histories) {
  const History* history = witness_of(period, histories);
  // A fault with no date is one that the store knows nothing of.
  if (history == nullptr || (!fault.since && !fault.first_seen)) return false;
  if (fault.kind != model::Kind::link_errors && fault.kind != model::Kind::link_flapping)
    return (fault.since && elapsed(period.last, *fault.since) > leeway_of(*history)) ||
           (fault.until && elapsed(*fault.until, period.first) > leeway_of(*history));
  return std::ranges::none_of(
      ports_blamed(fault), [&](const model::PortId& port) { return counted_harm(*history, port, period); });
}

}  // namespace fabscope::diagnose
