// Links that damage what they carry. This judges increases, and totals.cpp what was counted in all.
#include <ranges>

#include "model/host_memory.h"
#include "rules/link/link.h"
#include "rules/past/stretches.h"
#include "rules/past/trail.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using model::ErrorInterval;
using model::ErrorLog;

Role role_on(const Link& link, std::string_view counter) {
  const model::CounterInfo* info = model::find_counter(counter);
  return info == nullptr ? Role::none : role_of(*info, link.layer);
}

/// What one end counted in some time, and how bad that is.
struct ErrorCount {
  ErrorCount(const Link& link, model::NamedCounters counted, Duration in, const model::Thresholds& thresholds)
      : deltas(std::move(counted)), span(in) {
    deltas.erase_if([](const auto& counter) { return counter.second == 0; });
    for (const auto& [name, delta] : deltas) {
      if (is_physical_error(role_on(link, name))) counts.add(name, delta);
    }
    judged = BitErrors(counts, span, link.type, thresholds);
  }

  [[nodiscard]] bool empty() const { return counts.largest() == 0; }

  model::NamedCounters deltas;
  Duration span{};
  ErrorCounts counts;
  BitErrors judged;
};

/// How long a link must have been up since `outage` for the errors before it to count as cured.
Duration proof_of_repair(const ErrorLog& errors, const Outage& outage) {
  // Nobody changes a cable between two sweeps that are close together.
  if (!outage.was_seen && outage.interval < 30s) return kLongestProofOfRepair;
  Duration proof = outage.interval * 3 / 2;
  for (const auto& [name, intervals] : errors) {
    std::uint64_t sweeps = 0;
    Duration first{};
    Duration last = Duration::max();
    for (const ErrorInterval& interval : intervals) {
      if (interval.last_age <= outage.down_age || interval.last_age - outage.down_age > 1h ||
          outage.touches(interval))
        continue;
      sweeps += interval.sweeps;
      first = std::max(first, interval.first_age);
      last = std::min(last, interval.last_age);
    }
    if (sweeps > 1)
      proof = std::max(proof, std::min(usual_peace(sweeps, first - last), kLongestProofOfRepair));
  }
  return proof;
}

/// One end's errors in the link's history, without those that came with an outage. Whoever takes a link down
/// may mend it, so those from before its last outage are left out too, unless they lie in the range that the
/// user chose.
class LastingErrors {
 public:
  LastingErrors(const Link& link, const LinkEnd& end, const model::Thresholds& thresholds)
      : link_(link),
        end_(end),
        history_(*link.history),
        thresholds_(thresholds),
        reach_(std::max(history_.length, history_.recorded_length)) {
    if (const auto found = history_.error_intervals.find(end.id); found != history_.error_intervals.end())
      std::ranges::copy_if(found->second, std::inserter(log_, log_.end()), [&](const auto& counter) {
        return is_physical_error(role_on(link, counter.first));
      });
    if (log_.empty()) return;
    outages_ = outages_in(history_, std::array{link.ends.front().id, link.ends.back().id});
    const auto repair = std::ranges::find_if(std::views::reverse(outages_), [&](const Outage& outage) {
      if (history_.is_chosen_range) return outage.is_over && outage.up_age >= history_.length;
      return clears_quickly() || (outage.is_over && outage.up_age >= proof_of_repair(log_, outage));
    });
    if (repair != outages_.rend()) reach_ = std::min(reach_, repair->up_age);
    keep_if([&](const ErrorInterval& interval) {
      if (clears_quickly()) return interval.first_age < std::min(reach_, model::kErrorWindow);
      return interval.first_age < reach_ &&
             !any_touches(outages_, interval.first_age + interval.first_span, interval.last_age);
    });
    if (clears_quickly()) forget_cleared_faults();
  }

  [[nodiscard]] Trail trail() const { return Trail(log_); }

  /// What it counted in each window in which a rate is judged.
  [[nodiscard]] std::vector<ErrorCount> counts(model::Values& long_rates) const {
    std::vector<ErrorCount> all;
    if (log_.empty() || (history_.is_chosen_range && trail().increase_within(history_.length) == 0))
      return all;
    if (clears_quickly()) {
      // A trickle shows only in a sum, and a burst in its own interval.
      all = {count_up_to_last_error(12min), count_up_to_last_error(model::kErrorWindow)};
      for (const auto& [name, intervals] : log_) {
        for (const ErrorInterval& each : intervals)
          all.push_back(count_of({{name, each.amount}}, each, each));
      }
      // A state file does not know how long the link was sound before.
      if (history_.sweeps == 0) return all;
    }
    if (history_.is_chosen_range) all.push_back(count_in_worst(history_.window));
    for (const std::chrono::minutes window : {1min, 12min, 125min}) {
      const ErrorCount& count =
          all.emplace_back(history_.is_chosen_range && window < history_.length ? count_in_worst(window)
                                                                                : count_in_last(window));
      if (count.judged.rate && count.span >= window && window > 1min)
        long_rates.emplace_back(fmt::format("bit_error_rate_{}_minutes", window.count()), *count.judged.rate);
    }
    return all;
  }

 private:
  [[nodiscard]] bool clears_quickly() const { return link_.is_seen_by_host && !history_.is_chosen_range; }

  [[nodiscard]] ErrorCount count_of(model::NamedCounters deltas, Duration span) const {
    return {link_, std::move(deltas), span, thresholds_};
  }

  /// One sweep may be too short for a rate of errors, so they are judged as if it had taken longer.
  [[nodiscard]] ErrorCount count_of(const model::NamedCounters& deltas, const ErrorInterval& first,
                                    const ErrorInterval& last) const {
    const Duration span = std::max<Duration>(first.first_age + first.first_span - last.last_age, 1ms);
    ErrorCount count = count_of(deltas, span);
    count.judged.severity =
        count_of(deltas, std::max(span, std::min<Duration>(history_.window, 1min))).judged.severity;
    return count;
  }

  void keep_if(const std::function<bool(const ErrorInterval&)>& is_kept) {
    for (auto& [name, intervals] : log_) std::erase_if(intervals, std::not_fn(is_kept));
    std::erase_if(log_, [](const auto& counter) { return counter.second.empty(); });
  }

  /// A fault is over once it has been quiet for its hold time, and one stray error does not bring it back.
  void forget_cleared_faults() {
    const std::vector<ErrorInterval> all = trail().error_intervals();
    auto first = all.begin();
    std::uint64_t sweeps = 0;
    for (auto last = all.begin(); last != all.end(); ++last) {
      const bool is_newest = last + 1 == all.end();
      if (!is_newest && last[1].first_age == last->first_age) continue;
      sweeps += last->sweeps;
      const Duration quiet = last->last_age - (is_newest ? Duration::zero() : last[1].first_age);
      if (quiet <= model::kHoldTime) continue;
      model::NamedCounters deltas;
      for (const auto& [name, intervals] : log_)
        deltas[name] =
            amount_within(intervals, first->first_age + 1ns) - amount_within(intervals, last->first_age);
      const bool is_fault = count_of(deltas, *first, *last).judged.severity != Severity::info;
      if (is_fault ? quiet <= hold_time(sweeps, first->first_age - last->last_age) : !is_newest) continue;
      std::tie(first, sweeps, reach_) = std::tuple(last + 1, 0, last->last_age);
    }
    keep_if([&](const ErrorInterval& interval) { return interval.first_age < reach_; });
  }

  /// Over the errors' own time, so that the finding stays as it was while it is held.
  [[nodiscard]] ErrorCount count_up_to_last_error(Duration window) const {
    const std::vector<ErrorInterval> all = trail().error_intervals();
    const Duration since = all.back().last_age + window;
    model::NamedCounters deltas;
    for (const auto& [name, intervals] : log_) deltas[name] = amount_within(intervals, since);
    const auto first =
        std::ranges::find_if(all, [&](const ErrorInterval& each) { return each.first_age < since; });
    return count_of(deltas, first == all.end() ? all.back() : *first, all.back());
  }

  [[nodiscard]] ErrorCount count_in_last(Duration window) const {
    model::NamedCounters deltas;
    Duration span = std::min(window, reach_);
    for (const auto& [name, intervals] : log_) {
      deltas[name] = amount_within(intervals, window);
      // The oldest of those sweeps may reach far back, as after a gap.
      const auto oldest =
          std::ranges::find_if(intervals, [&](const auto& each) { return each.first_age < window; });
      if (oldest != intervals.end()) span = std::max(span, oldest->first_age + oldest->first_span);
    }
    return count_of(std::move(deltas), span);
  }

  /// The counter's running sum over the range, without what came with an outage.
  [[nodiscard]] std::vector<std::uint64_t> lasting_sums(std::string_view counter) const {
    const model::RangeProfile& profile = history_.profile;
    const model::CounterProfile given(profile, end_.id, counter);
    std::vector<std::uint64_t> sums(profile.clock.size());
    for (std::size_t to = 1; to < sums.size(); ++to) {
      const bool is_left_out = any_touches(outages_, profile.clock.back() - profile.clock[to - 1],
                                           profile.clock.back() - profile.clock[to]);
      sums[to] = sums[to - 1] + (is_left_out ? 0 : given.delta({to - 1, to}));
    }
    return sums;
  }

  /// In the window of the range that has the highest rate, among those with enough errors to measure one.
  [[nodiscard]] ErrorCount count_in_worst(Duration window) const {
    const model::RangeProfile& profile = history_.profile;
    const model::CounterProfile unread(profile, end_.id, model::kUnreadTime);
    std::map<std::string, std::vector<std::uint64_t>> counters;
    for (const auto& [name, intervals] : log_) counters[name] = lasting_sums(name);
    std::optional<Stretch> worst;
    double worst_rate = 0;
    for (const Stretch stretch : sliding_windows(profile, window)) {
      for (const auto& [name, sums] : counters) {
        const auto errors = static_cast<double>(sums[stretch.to] - sums[stretch.from]);
        const double rate = errors / in_seconds(std::max<Duration>(span_of(profile, unread, stretch), 1ms));
        if (errors >= thresholds_.least_errors && rate > worst_rate)
          std::tie(worst, worst_rate) = std::pair(stretch, rate);
      }
    }
    if (!worst) return count_of({}, {});
    model::NamedCounters deltas;
    for (const auto& [name, sums] : counters) deltas[name] = sums[worst->to] - sums[worst->from];
    return count_of(std::move(deltas), span_of(profile, unread, *worst));
  }

  const Link& link_;
  const LinkEnd& end_;
  const model::History& history_;
  const model::Thresholds& thresholds_;
  /// How far back they count.
  Duration reach_;
  ErrorLog log_;
  std::vector<Outage> outages_;
};

struct ErrorsAtEnd {
  const LinkEnd* end = nullptr;
  ErrorCount count;
  model::Values long_rates;
  std::optional<Time> first;
  /// Set if they had stopped by the last sweep.
  std::optional<Time> until;
  /// A store has them in its newest sweep alone, as it has those of a link that is about to go down.
  bool are_new = false;
  /// `count` is not that of the last two readings.
  bool is_from_history = false;
};

bool came_with_outage(const Link& link, const LinkEnd& end) {
  return any_touches(link.outages, end.latest.span, {});
}

/// Between the last two readings, unless they are worse over a longer time.
std::optional<ErrorsAtEnd> errors_at(const Link& link, const LinkEnd& end,
                                     const model::Thresholds& thresholds) {
  ErrorsAtEnd found{
      &end,
      {link,
       link.is_seen_by_host || came_with_outage(link, end) ? model::NamedCounters() : end.latest.increases,
       end.latest.span, thresholds}};
  const bool are_in_latest = !found.count.empty();
  if (link.history == nullptr) return are_in_latest ? std::optional(std::move(found)) : std::nullopt;
  const LastingErrors lasting(link, end, thresholds);
  std::vector<ErrorCount> counts = lasting.counts(found.long_rates);
  for (ErrorCount& count : counts) {
    if (!count.empty() && (found.count.empty() || count.judged.severity > found.count.judged.severity))
      std::tie(found.count, found.is_from_history) = std::pair(std::move(count), true);
  }
  if (found.count.empty()) return std::nullopt;
  if (counts.empty()) return found;
  for (const auto& [name, delta] : end.latest.increases) {
    if (link.is_seen_by_host && name.role() == Role::corrected_errors) found.count.deltas.add(name, delta);
  }
  const Trail trail = lasting.trail();
  const std::vector<ErrorInterval> intervals = trail.error_intervals();
  const ErrorInterval last = std::ranges::min(intervals, {}, &ErrorInterval::last_age);
  found.first = intervals.front().first;
  found.are_new = are_in_latest && !link.is_of_range() &&
                  trail.increase_within(1ns) == trail.increase_within(model::kErrorWindow);
  if (!are_in_latest && last.last_age >= 1min) found.until = last.last;
  return found;
}

void observe_errors(const Link& link, const ErrorsAtEnd& at, Symptom& symptom) {
  std::vector<std::pair<const model::CounterInfo*, std::string>> counters;
  for (const auto& [name, delta] : at.count.deltas) {
    const model::CounterInfo* info = model::find_counter(name);
    if (info != nullptr &&
        (is_physical_error(role_of(*info, link.layer)) || info->role == Role::corrected_errors))
      counters.emplace_back(info, name);
  }
  // Corrected errors only add to the picture.
  std::ranges::sort(counters, {}, [](const auto& each) {
    return std::pair(each.first->role == Role::corrected_errors, each.first->counter);
  });
  std::vector<std::string> parts;
  model::Values values;
  for (const auto& [info, name] : counters) {
    const std::uint64_t delta = at.count.deltas.at(name);
    parts.push_back(fmt::format("{} {}by {}", link.is_seen_by_host ? name : info->name(),
                                parts.empty() ? "increased " : "", grouped(delta)));
    values.emplace_back(delta_key(name), delta);
    if (info->role != Role::corrected_errors) symptom.counters.insert(name);
  }
  for (const model::Values* more : {&at.count.judged.values, &at.long_rates})
    values.insert(values.end(), more->begin(), more->end());
  model::Observation blank = at.end->blank;
  if (at.is_from_history && !link.is_seen_by_host) blank.source = link.history->source;
  add_observation(symptom, std::move(blank),
                  fmt::format("at {}, {} in {}: {}", at.end->name, listed(parts, parts.size()),
                              readable(at.count.span), at.count.judged.text),
                  values);
}

}  // namespace

std::optional<Symptom> judge_errors(const Link& link, const model::Thresholds& thresholds) {
  std::vector<ErrorsAtEnd> seen;
  for (const LinkEnd& end : link.ends) {
    if (auto errors = errors_at(link, end, thresholds)) seen.push_back(std::move(*errors));
  }
  if (seen.empty()) return std::nullopt;
  std::ranges::stable_sort(seen, std::greater(), [](const ErrorsAtEnd& at) {
    return std::pair(at.count.judged.severity, at.count.judged.per_second);
  });
  const ErrorsAtEnd& worst = seen.front();
  const BitErrors& judged = worst.count.judged;
  const bool are_new = std::ranges::all_of(seen, &ErrorsAtEnd::are_new);
  // A port with no link sees noise.
  Symptom symptom =
      symptom_of(Kind::link_errors, Fault::link_errors, link.is_up ? judged.severity : Severity::info,
                 are_new ? Certainty::likely : Certainty::confirmed, link.blank);
  if (!link.is_up) symptom.use = Use::evidence;
  if (symptom.severity == Severity::critical) symptom.also = {Fault::error_flood};
  symptom.may_be_restart = are_new;
  symptom.weight = symptom.per_second = judged.per_second;
  symptom.corroborates = link.is_seen_by_host && !link.is_of_range() && symptom.severity != Severity::info;
  // A store's findings are dated later, from all that it holds.
  if (symptom.history == nullptr) symptom.first_seen = worst.first;
  if (link.is_seen_by_host) {
    symptom.summary = fmt::format("{} receives errors: {}", link.name, judged.text);
  } else if (worst.until) {
    symptom.summary = fmt::format("Errors rose on the cable {} until {}: {}", link.name,
                                  readable(*worst.until), judged.text);
  } else {
    symptom.summary = fmt::format("Errors {} on the cable {}: {}", link.is_of_range() ? "rose" : "are rising",
                                  link.name, judged.text);
  }
  symptom.action = symptom.severity == Severity::info
                       ? "Nothing, unless they grow."
                       : fmt::format(
                             "Reseat and clean the cable at both ends, then replace it. If the errors stay "
                             "with {}, it is the port.",
                             worst.end->name);
  for (const ErrorsAtEnd& at : seen) observe_errors(link, at, symptom);
  return symptom;
}

std::optional<Symptom> errors_of_outage(const Link& link, const model::Thresholds& thresholds) {
  Symptom symptom =
      symptom_of(Kind::link_errors, Fault::link_detail, Severity::info, Certainty::likely, link.blank);
  symptom.use = Use::evidence;
  for (const LinkEnd& end : link.ends) {
    const ErrorsAtEnd at{&end, {link, end.latest.increases, end.latest.span, thresholds}};
    if (at.count.empty() || !came_with_outage(link, end)) continue;
    symptom.severity = std::max(symptom.severity, at.count.judged.severity);
    observe_errors(link, at, symptom);
  }
  return symptom.evidence.empty() ? std::nullopt : std::optional(std::move(symptom));
}

}  // namespace fabscope::rules
