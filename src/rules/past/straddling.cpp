#include "rules/past/straddling.h"

#include <set>

#include "rules/link/outages.h"
#include "rules/past/trail.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using model::CounterProfile;
using model::History;
using model::StraddlingSweep;
using model::Stretch;

void note_rests_on(Symptom& symptom, const History& history, const StraddlingSweep& sweep) {
  symptom.certainty = std::min(symptom.certainty, model::Certainty::likely);
  const bool is_range = history.is_chosen_range;
  symptom.evidence.push_back(
      {history.source,
       fmt::format("it may have happened {0}: it rests on one sweep for {1} to {2}, of which {3} lie {0}",
                   is_range ? "outside the range" : "after that time", readable(sweep.since),
                   readable(sweep.until), readable(sweep.outside)),
       {{"sweep_since", rfc3339(sweep.since)},
        {"sweep_until", rfc3339(sweep.until)},
        {"outside_seconds", in_seconds(sweep.outside)}}});
}

/// The parts of the profile that are within the range, or nearly so. It may be empty.
Stretch inner_parts(const History& history) {
  const std::size_t parts = history.profile.bounds.size() - 1;
  const std::size_t from = history.across_start ? 1 : 0;
  return {from, std::max(from, parts - (history.across_end ? 1 : 0))};
}

/// Each with its part of the profile.
std::vector<std::pair<StraddlingSweep, Stretch>> outer_parts(const History& history) {
  const std::size_t parts = history.profile.bounds.size() - 1;
  std::vector<std::pair<StraddlingSweep, Stretch>> found;
  if (history.across_start) found.emplace_back(*history.across_start, Stretch{0, 1});
  if (history.across_end && (parts > 1 || found.empty()))
    found.emplace_back(*history.across_end, Stretch{parts - 1, parts});
  return found;
}

/// The most that it increased within `inner` in `length` of time. If `inner` is shorter, at the rate of all
/// of it.
double max_delta_in(const model::RangeProfile& profile, const CounterProfile& counter, Stretch inner,
                    Duration length) {
  const Duration all = length_of(profile, inner);
  if (all <= Duration::zero()) return 0;
  if (all < length) return static_cast<double>(counter.delta(inner)) * in_seconds(length) / in_seconds(all);
  std::uint64_t most = 0;
  for (Stretch window{inner.from, inner.from + 1}; window.to <= inner.to; ++window.to) {
    while (window.from + 1 < window.to && length_of(profile, {window.from + 1, window.to}) >= length)
      ++window.from;
    most = std::max(most, counter.delta(window));
  }
  return static_cast<double>(most);
}

/// Whether the rest of the range shows nothing like what those counters did in the part `outer`.
bool stands_out(const History& history, std::span<const CounterProfile> counters, Stretch outer,
                bool are_link_downs) {
  // One link-down may be a restart.
  constexpr std::uint64_t kLinkDownsThatConfirm = 2;
  const Stretch inner = inner_parts(history);
  double outside = 0;
  double inside = 0;
  for (const CounterProfile& counter : counters) {
    if (are_link_downs && counter.delta(inner) >= kLinkDownsThatConfirm) return false;
    outside = std::max(outside, static_cast<double>(counter.delta(outer)));
    if (!are_link_downs)
      inside =
          std::max(inside, max_delta_in(history.profile, counter, inner, length_of(history.profile, outer)));
  }
  return outside > 2 * inside;
}

void doubt_if_counted_outside(Symptom& symptom, const History& history, const CounterChoice& is_behind) {
  std::vector<CounterProfile> counters;
  for (const model::PortId& port : ports_blamed(symptom)) {
    const auto deltas = history.profile.deltas.find(port);
    if (deltas == history.profile.deltas.end()) continue;
    for (const auto& [name, sums] : deltas->second) {
      if (is_behind(name)) counters.emplace_back(history.profile, port, name);
    }
  }
  for (const auto& [sweep, part] : outer_parts(history)) {
    if (stands_out(history, counters, part, symptom.kind == model::Kind::link_flapping))
      note_rests_on(symptom, history, sweep);
  }
}

void doubt_by_store(Symptom& symptom, const History& history) {
  const auto& counters = symptom.counters;
  const bool is_of_link_downs = symptom.kind == model::Kind::link_flapping;
  const bool is_counted = is_of_link_downs || !counters.empty() || symptom.kind == model::Kind::congestion;
  if (is_counted && history.is_chosen_range) {
    doubt_if_counted_outside(symptom, history, [&](std::string_view name) {
      return is_of_link_downs ? shows_link_down(name) : counters.contains(name);
    });
  } else if (history.across_end && symptom.stores.contains(&history)) {
    // The events of a merged sweep have their own times, and those after the range were left out.
    const bool is_dated_by_sweep = is_counted || history.sweeps_in_last == 1;
    if (symptom.first_seen ? is_dated_by_sweep && *symptom.first_seen >= history.last : is_counted)
      note_rests_on(symptom, history, *history.across_end);
  }
}

}  // namespace

void doubt_if_straddling(Symptom& symptom, const History& history, Stretch stretch) {
  const Stretch inner = inner_parts(history);
  if (std::max(stretch.from, inner.from) < std::min(stretch.to, inner.to)) return;
  for (const auto& [sweep, part] : outer_parts(history)) {
    if (stretch.from <= part.from && part.to <= stretch.to) note_rests_on(symptom, history, sweep);
  }
}

void doubt_if_straddling(Symptom& symptom) {
  const History* history = symptom.history;
  if (history != nullptr && !symptom.is_dated && (history->across_start || history->across_end))
    doubt_by_store(symptom, *history);
}

}  // namespace fabscope::rules
