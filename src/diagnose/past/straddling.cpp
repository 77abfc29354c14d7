#include "diagnose/past/straddling.h"

#include <set>

#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

using model::CounterProfile;
using model::Finding;
using model::History;
using model::StraddlingSweep;
using model::Stretch;

void note_rests_on(Finding& finding, const History& history, const StraddlingSweep& sweep) {
  finding.certainty = std::min(finding.certainty, model::Certainty::likely);
  const bool is_range = history.is_chosen_range;
  finding.evidence.push_back(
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

/// The counters that gave rise to it; none if it is about a state. Corrected errors only support one.
std::set<std::string, std::less<>> counters_behind(const Finding& finding) {
  constexpr std::string_view kSuffix = "_rise";
  std::set<std::string, std::less<>> counters;
  if (finding.evidence.empty()) return counters;
  for (const auto& [key, value] : finding.evidence.front().values) {
    if (key.ends_with(kSuffix)) counters.insert(key.substr(0, key.size() - kSuffix.size()));
  }
  std::erase_if(counters,
                [](const auto& name) { return model::role_of(name) == model::Role::corrected_errors; });
  return counters;
}

bool was_judged_by_stretches(const Finding& finding) {
  return std::ranges::any_of(finding.evidence, [](const model::Observation& seen) {
    return std::ranges::any_of(seen.values, [](const auto& value) { return value.first == "stretches"; });
  });
}

/// The most that it rose within `inner` in `length` of time. If `inner` is shorter, at the rate of all of it.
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
                bool are_falls) {
  // One fall may be a restart.
  constexpr std::uint64_t kFallsThatConfirm = 2;
  const Stretch inner = inner_parts(history);
  double outside = 0;
  double inside = 0;
  for (const CounterProfile& counter : counters) {
    if (are_falls && counter.delta(inner) >= kFallsThatConfirm) return false;
    outside = std::max(outside, static_cast<double>(counter.delta(outer)));
    if (!are_falls)
      inside =
          std::max(inside, max_delta_in(history.profile, counter, inner, length_of(history.profile, outer)));
  }
  return outside > 2 * inside;
}

void doubt_if_counted_outside(Finding& finding, const History& history, const Past::Choice& is_behind) {
  std::vector<CounterProfile> counters;
  for (const model::PortId& port : ports_blamed(finding)) {
    const auto deltas = history.profile.deltas.find(port);
    if (deltas == history.profile.deltas.end()) continue;
    for (const auto& [name, sums] : deltas->second) {
      if (is_behind(name)) counters.emplace_back(history.profile, port, name);
    }
  }
  for (const auto& [sweep, part] : outer_parts(history)) {
    if (stands_out(history, counters, part, finding.kind == model::Kind::link_flapping))
      note_rests_on(finding, history, sweep);
  }
}

void doubt_by_store(Finding& finding, const History& history) {
  const auto counters = counters_behind(finding);
  const bool is_of_falls = finding.kind == model::Kind::link_flapping;
  const bool is_counted = is_of_falls || !counters.empty() || finding.kind == model::Kind::congestion;
  const auto is_its_source = [&] {
    return std::ranges::count(finding.evidence, history.source, &model::Observation::source) > 0;
  };
  if (is_counted && history.is_chosen_range) {
    doubt_if_counted_outside(finding, history, [&](std::string_view name) {
      return is_of_falls ? counts_falls(name) : counters.contains(name);
    });
  } else if (history.across_end && is_its_source()) {
    // The events of a merged sweep have their own times, and those after the range were left out.
    const bool is_dated_by_sweep = is_counted || history.sweeps_in_last == 1;
    if (finding.first_seen ? is_dated_by_sweep && *finding.first_seen >= history.last : is_counted)
      note_rests_on(finding, history, *history.across_end);
  }
}

}  // namespace

void doubt_if_straddling(Finding& finding, const History& history, Stretch stretch) {
  const Stretch inner = inner_parts(history);
  if (std::max(stretch.from, inner.from) < std::min(stretch.to, inner.to)) return;
  for (const auto& [sweep, part] : outer_parts(history)) {
    if (stretch.from <= part.from && part.to <= stretch.to) note_rests_on(finding, history, sweep);
  }
}

void doubt_straddling_findings(std::span<Finding> findings, const Past& past) {
  for (const History& history : past.histories()) {
    if (!history.across_start && !history.across_end) continue;
    for (Finding& finding : findings) {
      if (!was_judged_by_stretches(finding)) doubt_by_store(finding, history);
    }
  }
}

}  // namespace fabscope::diagnose
