// The errors of a store's long windows.
#include <deque>
#include <ranges>

#include "diagnose/past/past.h"
#include "diagnose/past/stretches.h"
#include "diagnose/wording.h"

namespace fabscope::diagnose {
namespace {

model::ErrorInterval latest_spell(const Trail& trail) {
  return std::ranges::min(trail.error_intervals(), {}, &model::ErrorInterval::last_age);
}

std::string_view title_of(std::string_view key) {
  const model::CounterInfo* info = model::find_counter(key);
  return info == nullptr ? key : info->name();
}

using DeltasByCounter = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// What some counters of a port rose by in some time.
struct ErrorCount {
  [[nodiscard]] ErrorCounts by_sort() const {
    ErrorCounts counts;
    for (const auto& [name, delta] : deltas) counts.add(name, delta);
    return counts;
  }

  DeltasByCounter deltas;
  Duration span{};
};

/// How long a link must have been up since `outage` for the errors before it to count as cured.
Duration proof_of_repair(const Trail& errors, const Outage& outage) {
  constexpr int kUsualPauses = 3;
  // Nobody changes a cable between two sweeps that are close together.
  if (!outage.was_seen && outage.interval < 30s) return kLongestProofOfRepair;
  Duration proof = outage.interval * 3 / 2;
  for (const auto& [name, error_intervals] : errors.counters) {
    std::int64_t pauses = -1;
    Duration first{};
    Duration last = Duration::max();
    for (const model::ErrorInterval& spell : *error_intervals) {
      if (spell.last_age <= outage.down_age || spell.last_age - outage.down_age > 1h || outage.touches(spell))
        continue;
      pauses += static_cast<std::int64_t>(spell.sweeps);
      first = std::max(first, spell.first_age);
      last = std::min(last, spell.last_age);
    }
    if (pauses > 0)
      proof = std::max(proof, std::min(kUsualPauses * (first - last) / pauses, kLongestProofOfRepair));
  }
  return proof;
}

/// A port's errors, without those that came with an outage. A link counts errors as it goes down and as it
/// trains, and whoever takes it down may mend it, so those from before its last outage are left out too,
/// unless they lie in the range that the user chose.
class LastingErrors {
 public:
  LastingErrors(const Trail& all, const model::PortId& port, const std::vector<Outage>& outages)
      : trail{all.history}, reach(std::max(all.history->length, all.history->recorded_length)) {
    const model::History& history = *all.history;
    const auto repair = std::ranges::find_if(std::views::reverse(outages), [&](const Outage& outage) {
      return outage.is_over &&
             outage.up_age >= (history.is_chosen_range ? history.length : proof_of_repair(all, outage));
    });
    if (repair != outages.rend()) reach = std::min(reach, repair->up_age);
    for (const auto& [name, error_intervals] : all.counters) {
      std::vector<model::ErrorInterval>& kept = error_intervals_.emplace_back();
      std::ranges::copy_if(*error_intervals, std::back_inserter(kept),
                           [&](const model::ErrorInterval& spell) {
                             return spell.first_age < reach &&
                                    !any_touches(outages, spell.first_age + spell.first_span, spell.last_age);
                           });
      if (!kept.empty()) trail.counters.emplace_back(name, &kept);
    }
    if (history.is_chosen_range && !outages.empty()) leave_out_of_profile(port, outages);
  }

  [[nodiscard]] const model::RangeProfile& profile() const {
    return profile_ ? *profile_ : trail.history->profile;
  }

  Trail trail;
  /// How far back they count.
  Duration reach;

 private:
  void leave_out_of_profile(const model::PortId& port, const std::vector<Outage>& outages) {
    const model::RangeProfile& whole = trail.history->profile;
    const auto counters = whole.deltas.find(port);
    if (counters == whole.deltas.end()) return;
    profile_ = {whole.bounds, whole.clock, {*counters}};
    for (auto& [name, sums] : profile_->deltas.begin()->second) {
      if (name == model::kUnreadTime) continue;
      const std::vector<std::uint64_t>& given = counters->second.at(name);
      for (std::size_t to = 1; to < sums.size(); ++to) {
        const bool is_left_out = any_touches(outages, whole.clock.back() - whole.clock[to - 1],
                                             whole.clock.back() - whole.clock[to]);
        sums[to] = sums[to - 1] + (is_left_out ? 0 : given[to] - given[to - 1]);
      }
    }
  }

  std::deque<std::vector<model::ErrorInterval>> error_intervals_;
  std::optional<model::RangeProfile> profile_;
};

ErrorCount count_in_last(const LastingErrors& errors, Duration window) {
  const Trail& trail = errors.trail;
  ErrorCount count{{}, std::min(window, errors.reach)};
  for (const auto& [name, error_intervals] : trail.counters) {
    count.deltas.emplace_back(name, amount_within(*error_intervals, window));
    // The oldest of those sweeps may reach far back, as after a gap.
    const auto oldest = std::ranges::find_if(
        *error_intervals, [&](const model::ErrorInterval& spell) { return spell.first_age < window; });
    if (oldest != error_intervals->end())
      count.span = std::max(count.span, oldest->first_age + oldest->first_span);
  }
  return count;
}

/// In the window of the range that has the highest rate, among those with enough errors to measure one.
ErrorCount count_in_worst(const LastingErrors& lasting, const model::PortId& port, Duration window,
                          double least_errors) {
  const Trail& trail = lasting.trail;
  const model::RangeProfile& profile = lasting.profile();
  const model::CounterProfile unread(profile, port, model::kUnreadTime);
  std::vector<model::CounterProfile> counters;
  counters.reserve(trail.counters.size());
  for (const auto& [name, error_intervals] : trail.counters) counters.emplace_back(profile, port, name);
  std::optional<Stretch> worst;
  double worst_rate = 0;
  for (const Stretch stretch : sliding_windows(profile, window)) {
    for (const model::CounterProfile& counter : counters) {
      const auto errors = static_cast<double>(counter.delta(stretch));
      const double rate = errors / in_seconds(std::max<Duration>(span_of(profile, unread, stretch), 1ms));
      if (errors >= least_errors && rate > worst_rate) std::tie(worst, worst_rate) = std::pair(stretch, rate);
    }
  }
  if (!worst) return {};
  ErrorCount count{{}, span_of(profile, unread, *worst)};
  for (std::size_t index = 0; index < counters.size(); ++index)
    count.deltas.emplace_back(trail.counters[index].first, counters[index].delta(*worst));
  return count;
}

}  // namespace

std::optional<PastErrors> Past::errors(const model::PortId& port, const Choice& choice, const LinkType& link,
                                       const model::Thresholds& thresholds,
                                       const std::optional<model::PortId>& peer) const {
  const Trail all = trail({&port, 1}, choice);
  if (all.history == nullptr) return std::nullopt;
  const model::History& history = *all.history;
  const LastingErrors lasting(all, port,
                              outages_in(history, std::array{port, peer.value_or(port)}, counts_falls));
  const Trail& found = lasting.trail;
  if (history.is_chosen_range && found.risen_within(history.length) == 0) return std::nullopt;
  std::optional<PastErrors> worst;
  const auto judge = [&](const ErrorCount& count) {
    const BitErrors judged(count.by_sort(), count.span, link, thresholds);
    if (count.by_sort().largest() == 0 || (worst && worst->judged.severity >= judged.severity))
      return judged.rate;
    PastErrors errors{judged, count.span, latest_spell(found), {}, {}, {}, history.source};
    for (const auto& [name, delta] : count.deltas) {
      if (delta == 0) continue;
      errors.parts.push_back(fmt::format("{} by {}", title_of(name), grouped(delta)));
      errors.deltas.emplace_back(fmt::format("{}_rise", name), delta);
    }
    worst = std::move(errors);
    return judged.rate;
  };
  if (history.is_chosen_range) judge(count_in_worst(lasting, port, history.window, thresholds.least_errors));
  model::Values long_rates;
  for (const std::chrono::minutes window : {1min, 12min, 125min}) {
    const ErrorCount count = history.is_chosen_range && window < history.length
                                 ? count_in_worst(lasting, port, window, thresholds.least_errors)
                                 : count_in_last(lasting, window);
    if (const auto rate = judge(count); rate && count.span >= window && window > 1min)
      long_rates.emplace_back(fmt::format("bit_error_rate_{}_minutes", window.count()), *rate);
  }
  if (!worst) return worst;
  worst->long_rates = std::move(long_rates);
  worst->are_of_last_sweep = found.risen_within(1ns) == found.risen_within(125min);
  return worst;
}

}  // namespace fabscope::diagnose
