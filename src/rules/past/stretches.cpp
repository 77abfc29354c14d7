#include "rules/past/stretches.h"

#include "rules/past/straddling.h"
#include "rules/wording.h"

namespace fabscope::rules {

std::vector<Stretch> sliding_windows(const model::RangeProfile& profile, Duration length) {
  length = std::max<Duration>(length, 1ns);
  std::vector<Stretch> windows;
  for (Stretch window{0, 1}; window.to < profile.clock.size(); ++window.to) {
    while (length_of(profile, {window.from + 1, window.to}) >= length) ++window.from;
    if (length_of(profile, window) >= length) windows.push_back(window);
  }
  if (windows.empty() && profile.clock.size() > 1) windows.push_back({0, profile.clock.size() - 1});
  return windows;
}

Stretch trimmed_to(Stretch stretch, const std::function<bool(Stretch)>& is_bad) {
  Stretch core = stretch;
  while (core.from < core.to && !is_bad({core.from, core.from + 1})) ++core.from;
  while (core.from < core.to && !is_bad({core.to - 1, core.to})) --core.to;
  return core.from < core.to ? core : stretch;
}

bool is_brief(Duration trouble, const model::History& history) {
  constexpr int kHundredth = 100;
  return trouble < 30s && trouble < history.length / kHundredth;
}

bool follows_gap(const model::History& history, Time sweep) {
  return std::ranges::count(history.gaps, sweep, &model::Gap::until) > 0 ||
         std::ranges::count(history.sweeps_over_gaps, sweep) > 0;
}

void date_by_stretch(Symptom& symptom, const model::History& history, Stretch stretch) {
  const model::RangeProfile& profile = history.profile;
  const bool has_start = profile.clock[stretch.from] > Duration::zero();
  // Of a part of several sweeps, it is not known which was the first to show it.
  const bool is_by_sweep = profile.bounds.size() > history.sweeps;
  symptom.first_seen = std::max(profile.bounds[stretch.from + (is_by_sweep ? 1 : 0)], history.first);
  symptom.since = has_start && !follows_gap(history, profile.bounds[stretch.from + 1]) ? symptom.first_seen
                                                                                       : std::nullopt;
  const bool has_end =
      stretch.to + 1 < profile.bounds.size() && !follows_gap(history, profile.bounds[stretch.to + 1]);
  symptom.until = has_end ? std::optional(profile.bounds[stretch.to]) : std::nullopt;
  symptom.is_dated = true;
  doubt_if_straddling(symptom, history, stretch);
}

model::Observation stretches_seen(const model::History& history, std::size_t count, Duration total) {
  return {
      history.source,
      fmt::format("{} {} of the {}",
                  count == 1 ? "it lasted"
                             : fmt::format("this is the worst of {} stretches, which took", grouped(count)),
                  readable(total), readable(history.length)),
      {{"stretches", std::uint64_t{count}}, {"stretch_seconds", in_seconds(total)}}};
}

}  // namespace fabscope::rules
