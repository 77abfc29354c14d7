#include "diagnose/past/past.h"

#include "diagnose/past/stretches.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

std::uint64_t amount_within(const std::vector<evidence::Spell>& spells, Duration age) {
  std::uint64_t amount = 0;
  for (const evidence::Spell& spell : spells) amount += spell.first_age < age ? spell.amount : 0;
  return amount;
}

evidence::Spell latest_spell(const Trail& trail) {
  return std::ranges::min(trail.spells(), {}, &evidence::Spell::last_age);
}

std::string_view title_of(std::string_view key) {
  const auto* info = std::ranges::find(evidence::kCounters, key, &evidence::CounterInfo::key);
  return info == evidence::kCounters.end() ? key : info->title;
}

using RisesByCounter = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// What some counters of a port rose by in some time.
struct ErrorCount {
  [[nodiscard]] ErrorCounts by_sort() const {
    ErrorCounts counts;
    for (const auto& [name, rise] : rises) counts.add(name, rise);
    return counts;
  }

  RisesByCounter rises;
  Duration span{};
};

ErrorCount count_in_last(const Trail& trail, Duration window) {
  ErrorCount count{{}, std::min(window, std::max(trail.history->length, trail.history->recorded_length))};
  for (const auto& [name, spells] : trail.counters)
    count.rises.emplace_back(name, amount_within(*spells, window));
  return count;
}

/// In the window of the range that has the highest rate, among those with enough errors to measure one.
ErrorCount count_in_worst(const Trail& trail, const evidence::PortId& port, Duration window,
                          double least_errors) {
  const evidence::RangeProfile& profile = trail.history->profile;
  const evidence::CounterProfile unread(profile, port, evidence::kUnreadTime);
  std::vector<evidence::CounterProfile> counters;
  counters.reserve(trail.counters.size());
  for (const auto& [name, spells] : trail.counters) counters.emplace_back(profile, port, name);
  std::optional<Stretch> worst;
  double worst_rate = 0;
  for (const Stretch stretch : sliding_windows(profile, window)) {
    for (const evidence::CounterProfile& counter : counters) {
      const auto errors = static_cast<double>(counter.rise(stretch));
      const double rate = errors / in_seconds(std::max<Duration>(span_of(profile, unread, stretch), 1ms));
      if (errors >= least_errors && rate > worst_rate) std::tie(worst, worst_rate) = std::pair(stretch, rate);
    }
  }
  if (!worst) return {};
  ErrorCount count{{}, span_of(profile, unread, *worst)};
  for (std::size_t index = 0; index < counters.size(); ++index)
    count.rises.emplace_back(trail.counters[index].first, counters[index].rise(*worst));
  return count;
}

}  // namespace

std::uint64_t Trail::risen_within(Duration age) const {
  std::uint64_t most = 0;
  for (const auto& [name, spells] : counters) most = std::max(most, amount_within(*spells, age));
  return most;
}

std::vector<evidence::Spell> Trail::spells() const {
  std::vector<evidence::Spell> all;
  for (const auto& [name, spells] : counters) all.insert(all.end(), spells->begin(), spells->end());
  std::ranges::stable_sort(all, std::greater(), &evidence::Spell::first_age);
  return all;
}

bool counts_falls(std::string_view counter) {
  return counter == "link_downed" || counter == "carrier_down_count" || counter == "link_down_events_phy" ||
         counter == evidence::kSeenDown;
}

Trail Past::trail(std::span<const evidence::PortId> ports, const Choice& choice) const {
  for (const evidence::History& history : histories_) {
    Trail found{&history};
    for (const evidence::PortId& port : ports) {
      const auto counters = history.spells.find(port);
      if (counters == history.spells.end()) continue;
      for (const auto& [name, spells] : counters->second) {
        if (!spells.empty() && choice(name)) found.counters.emplace_back(name, &spells);
      }
    }
    if (!found.counters.empty()) return found;
  }
  return {};
}

std::optional<Falls> Past::falls(std::span<const evidence::PortId> ends, const Choice& choice,
                                 const std::string& name, const evidence::Thresholds& thresholds) const {
  // A restart takes a link down once or twice, and is over in minutes.
  constexpr Duration kSettlingTime = 15min;
  constexpr int kUsualGapsOfPeace = 3;
  const Trail found = trail(ends, choice);
  if (found.history == nullptr) return std::nullopt;
  const evidence::History& history = *found.history;
  const Duration window = history.is_chosen_range ? history.length : Duration(24h);
  Falls falls{found.risen_within(window), latest_spell(found), std::min(window, history.length)};
  if (falls.count == 0) return std::nullopt;

  const auto count = static_cast<double>(falls.count);
  const std::vector<evidence::Spell> spells = found.spells();
  const auto first =
      std::ranges::find_if(spells, [&](const auto& spell) { return spell.first_age < window; });
  const auto gaps = static_cast<std::int64_t>(std::clamp<std::uint64_t>(falls.count - 1, 1, INT32_MAX));
  const Duration usual_gap = std::min<Duration>((first->first_age - falls.last.last_age) / gaps, 24h);
  if (history.is_chosen_range) {
    falls.is_flapping = count >= thresholds.link_downs;
  } else if (count >= thresholds.link_downs_a_day) {
    falls.is_flapping = falls.last.last_age < std::max<Duration>(1h, kUsualGapsOfPeace * usual_gap);
  } else {
    falls.is_flapping = count >= std::max(thresholds.link_downs, 2.0) && falls.last.last_age < kSettlingTime;
  }
  falls.up_since = falls.last.last;
  for (const evidence::Event& event : history.events) {
    if (event.kind == evidence::change::kLinkUp && std::ranges::count(ends, event.port) > 0)
      falls.up_since = std::max(falls.up_since, event.at);
  }
  falls.seen = {history.source,
                fmt::format("{} went down {} in {}, last at {}", name, times(falls.count),
                            readable(falls.span), readable(falls.last.last)),
                {{"link_downs", falls.count},
                 {"interval_seconds", in_seconds(falls.span)},
                 {"last_down", rfc3339(falls.last.last)}}};
  return falls;
}

std::optional<PastErrors> Past::errors(const evidence::PortId& port, const Choice& choice,
                                       const LinkType& link, const evidence::Thresholds& thresholds) const {
  const Trail found = trail({&port, 1}, choice);
  if (found.history == nullptr) return std::nullopt;
  const evidence::History& history = *found.history;
  if (history.is_chosen_range && found.risen_within(history.length) == 0) return std::nullopt;
  std::optional<PastErrors> worst;
  const auto judge = [&](const ErrorCount& count) {
    const BitErrors judged(count.by_sort(), count.span, link, thresholds);
    if (count.by_sort().largest() == 0 || (worst && worst->judged.severity >= judged.severity))
      return judged.rate;
    PastErrors errors{judged, count.span, latest_spell(found), {}, {}, {}, history.source};
    for (const auto& [name, rise] : count.rises) {
      if (rise == 0) continue;
      errors.parts.push_back(fmt::format("{} by {}", title_of(name), grouped(rise)));
      errors.rises.emplace_back(fmt::format("{}_rise", name), rise);
    }
    worst = std::move(errors);
    return judged.rate;
  };
  if (history.is_chosen_range) judge(count_in_worst(found, port, history.window, thresholds.least_errors));
  evidence::Values long_rates;
  for (const std::chrono::minutes window : {1min, 12min, 125min}) {
    const ErrorCount count = history.is_chosen_range && window < history.length
                                 ? count_in_worst(found, port, window, thresholds.least_errors)
                                 : count_in_last(found, window);
    if (const auto rate = judge(count); rate && count.span >= window && window > 1min)
      long_rates.emplace_back(fmt::format("bit_error_rate_{}_minutes", window.count()), *rate);
  }
  if (worst) worst->long_rates = std::move(long_rates);
  return worst;
}

}  // namespace fabscope::diagnose
