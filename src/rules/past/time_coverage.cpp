#include "rules/past/time_coverage.h"

#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using model::Gap;
using model::History;

/// Counters go on counting while a recorder restarts, so a short gap hides only when they increased.
constexpr double kMaxUnseenShare = 0.01;
constexpr Duration kLongestHarmlessGap = 5min;

/// How far the clocks of two machines may differ.
constexpr Duration kMaxClockSkew = 1min;

/// Between the last sweeps as they were recorded, before any merging.
Duration final_interval(const History& history) { return history.last_interval / history.sweeps_in_last; }

/// The time of the last sweep up to that moment, which may be in a gap within a merged sweep.
Time last_seen_by(const History& history, Time moment) {
  if (history.gaps.empty() || history.sweeps_in_last == 1) return history.last;
  const Gap& gap = history.gaps.back();
  return gap.since < moment && moment < gap.until ? gap.since : history.last;
}

/// Whether the last sweep stands for that moment.
bool reaches(const History& history, Time moment) {
  constexpr int kMissedSweeps = 5;
  return elapsed(last_seen_by(history, moment), moment) <=
         kMaxClockSkew + (kMissedSweeps * final_interval(history));
}

/// Nobody can have seen the future, unless it is this machine's clock that is wrong.
Time asked_end(const History& history, Time now) {
  const bool is_clock_behind = history.last > now + 1h;
  return is_clock_behind ? history.asked_until.value_or(now)
                         : std::min(history.asked_until.value_or(now), now);
}

/// The end of the captures and meshes, which a store that is given with them is asked about.
std::optional<Time> end_of_other_sources(const model::Evidence& evidence) {
  std::optional<Time> end;
  for (const model::Capture& capture : evidence.captures)
    end = std::max(end, std::optional(capture.last_seen));
  for (const model::Mesh& mesh : evidence.meshes) {
    if (mesh.date() && !mesh.results.empty()) end = std::max(end, std::optional(mesh.results.back().at));
  }
  return end;
}

/// With a wrong clock, there is no telling how old the newest sweep is. True if that was noted.
bool note_future(const History& history, Time now, std::optional<Time> others_end,
                 model::Coverage& coverage) {
  const Time latest = now + kMaxClockSkew;
  const bool is_of_present = history.asked_until
                                 ? std::chrono::abs(*history.asked_until - now) <= kMaxClockSkew
                                 : others_end.value_or(now) <= latest;
  if (!is_of_present || history.newest <= latest) return false;
  coverage.doubts.push_back(
      fmt::format("{} may not cover the present: its newest sweep lies {} in the future, at {}. Set the "
                  "recorder's clock or "
                  "this machine's, or judge that time with --at",
                  history.source, readable(history.newest - now), readable(history.newest)));
  coverage.partial.push_back({history.source, "time", 0});
  return true;
}

void note_moment(const History& history, Time now, std::optional<Time> others_end,
                 model::Coverage& coverage) {
  const Time asked = asked_end(history, now);
  if (reaches(history, asked)) return;
  const Time last = last_seen_by(history, asked);
  const std::string age = readable(elapsed(last, asked));
  if (!history.asked_until && others_end && reaches(history, *others_end))
    return coverage.skipped.push_back(
        {"present", fmt::format("{} ends at {}, so this is how things were then", history.source,
                                readable(history.last))});
  coverage.doubts.push_back(
      history.asked_until
          ? fmt::format("{} does not cover {}: its last sweep before then is {} older, from {}",
                        history.source, readable(asked), age, readable(last))
          : fmt::format(
                "{} does not cover the present: its newest sweep is {} old, from {}. Start the recorder, "
                "or judge that time with --at",
                history.source, age, readable(history.last)));
  coverage.partial.push_back({history.source, "time", 0, {{last, asked}}});
}

std::vector<Gap> gaps_within(const History& history, Time since, Time until) {
  std::vector<Gap> gaps;
  const auto add = [&](Time start, Time end) {
    start = std::max(start, gaps.empty() ? since : gaps.back().until);
    if (start < std::min(end, until)) gaps.push_back({start, std::min(end, until)});
  };
  // A range begins and ends between two sweeps, and the newest may still be under way.
  const Duration interval = history.first_interval / history.sweeps_in_first;
  if (elapsed(since, history.first) > interval + (interval / 2) + 1s) add(since, history.first);
  for (const Gap& gap : history.gaps) {
    if (gap.until > history.first && gap.until <= history.last) add(gap.since, gap.until);
  }
  if (elapsed(history.last, until) > (2 * final_interval(history)) + 2s) add(history.last, until);
  return gaps;
}

void note_gaps(const History& history, Time since, Time until, model::Coverage& coverage) {
  std::vector<Gap> gaps = gaps_within(history, since, until);
  if (gaps.empty()) return;
  const auto length = [](const Gap& gap) { return gap.until - gap.since; };
  Duration unseen{};
  for (const Gap& gap : gaps) unseen += length(gap);
  const Gap longest = std::ranges::max(gaps, {}, length);
  const double seen = 1 - (in_seconds(unseen) / in_seconds(until - since));
  std::string text = fmt::format(
      "{} covers {} of the {} asked about ({}): it has no sweeps from {} to {}{}", history.source,
      readable(until - since - unseen), readable(until - since), percent(seen), readable(longest.since),
      readable(longest.until), gaps.size() > 1 ? ", nor in " + counted(gaps.size() - 1, "shorter gap") : "");
  if (1 - seen > kMaxUnseenShare || length(longest) > kLongestHarmlessGap) {
    coverage.doubts.push_back(std::move(text));
  } else {
    coverage.skipped.push_back({"time", std::move(text)});
  }
  coverage.partial.push_back({history.source, "time", seen, std::move(gaps)});
}

/// The newest sweep may be later than this machine's clock, and the last one later than the range.
Time range_end(const History& history, Time now) {
  return std::min(std::max(asked_end(history, now), history.last), history.asked_until.value_or(Time::max()));
}

void note_range(const History& history, model::Coverage& coverage) {
  if (history.unread_share > kMaxUnseenShare) {
    coverage.doubts.push_back(
        fmt::format("{}: ports went unread, so the counters were seen for {} of the range", history.source,
                    percent(1 - history.unread_share)));
    coverage.partial.push_back({history.source, "counters", 1 - history.unread_share});
  }
  if (history.has_more_states)
    coverage.doubts.push_back(fmt::format(
        "{}: links or subnet managers changed too often for each state to be judged; choose a shorter range",
        history.source));
  const std::size_t parts = std::max<std::size_t>(history.profile.bounds.size(), 2) - 1;
  if (parts < history.sweeps && !history.profile.deltas.empty())
    coverage.skipped.push_back(
        {"stretches",
         fmt::format("{} was searched for its worst stretch in parts of {}; a shorter range is "
                     "searched more finely",
                     history.source, readable(history.length / static_cast<std::int64_t>(parts)))});
  if (history.sweeps_in_first > 1)
    coverage.skipped.push_back(
        {"stretches",
         fmt::format("{} has sweeps that were merged into one for each {}, so a shorter burst is averaged",
                     history.source, readable(history.first_interval))});
}

model::Coverage time_coverage_of(const History& history, const model::Evidence& evidence, Time now,
                                 std::optional<Time> others_end) {
  model::Coverage coverage;
  const bool is_ahead = note_future(history, now, others_end, coverage);
  if (history.asked_since) {
    if (!is_ahead) note_gaps(history, *history.asked_since, range_end(history, now), coverage);
    note_range(history, coverage);
  } else if (!is_ahead) {
    note_moment(history, now, others_end, coverage);
  }
  if (history.is_of_fabric && evidence.fabric && evidence.fabric->latest.empty()) {
    coverage.doubts.push_back(
        fmt::format("{}: no port gave its counters at {}", history.source, readable(history.last)));
    coverage.partial.push_back({history.source, "counters", 0});
  }
  return coverage;
}

}  // namespace

bool is_stale(const History& history, const model::Evidence& evidence, Time now) {
  return !history.asked_until &&
         !reaches(history, std::min(now, end_of_other_sources(evidence).value_or(now)));
}

void note_time_coverage(const model::Evidence& evidence, Time now, model::Coverage& coverage) {
  // Thousands of hosts' stores mostly lack the same thing. `partial` has the figures of each.
  constexpr std::size_t kMaxStoresSpelledOut = 3;
  const std::optional<Time> others_end = end_of_other_sources(evidence);
  std::vector<std::string> doubted;
  std::map<std::string, std::vector<std::string>> skipped;
  for (const History& history : evidence.histories) {
    coverage.examined["sweeps"] += history.sweeps;
    model::Coverage own = time_coverage_of(history, evidence, now, others_end);
    std::ranges::move(own.partial, std::back_inserter(coverage.partial));
    if (!own.doubts.empty()) doubted.push_back(history.source);
    if (doubted.size() <= kMaxStoresSpelledOut)
      std::ranges::move(own.doubts, std::back_inserter(coverage.doubts));
    for (model::SkippedCheck& each : own.skipped) {
      std::vector<std::string>& stores = skipped[each.check];
      if (stores.empty() || stores.back() != history.source) stores.push_back(history.source);
      if (stores.size() <= kMaxStoresSpelledOut) coverage.skipped.push_back(std::move(each));
    }
  }
  const auto the_rest = [&](const std::vector<std::string>& stores, std::string_view what) {
    return fmt::format("{} {}: {}", what, counted(stores.size() - kMaxStoresSpelledOut, "further store"),
                       listed({stores.begin() + kMaxStoresSpelledOut, stores.end()}));
  };
  if (doubted.size() > kMaxStoresSpelledOut)
    coverage.doubts.push_back(the_rest(doubted, "the time asked about is not fully covered by"));
  for (const auto& [check, stores] : skipped) {
    if (stores.size() > kMaxStoresSpelledOut)
      coverage.skipped.push_back({check, the_rest(stores, "much the same holds for")});
  }
}

}  // namespace fabscope::rules
