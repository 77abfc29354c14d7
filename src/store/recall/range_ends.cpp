#include "store/recall/range_ends.h"

namespace fabscope::store {
namespace {

bool has_length(const Range& range) {
  return range.since && *range.since < range.until.value_or(Time::max());
}

bool came_with(const StoredEvent& stored, const SweepEntry& sweep) {
  return stored.sweep <= sweep.id && stored.sweep > sweep.id - sweeps_in(sweep);
}

}  // namespace

Result<std::vector<SweepEntry>> sweeps_to_judge(Reader& reader, const Range& range) {
  return reader.sweeps(range, has_length(range) ? SweepAcrossEnd::taken : SweepAcrossEnd::taken_if_merged);
}

SweepEntry start_within(const SweepEntry& first, Duration interval, const Range& range,
                        std::span<const StoredEvent> events) {
  if (!first.is_merged) return first;
  const Time earliest = std::max(first.time - first.span + interval, range.since.value_or(Time()));
  SweepEntry start{.id = first.id, .time = std::min(earliest, first.time)};
  const auto change = std::ranges::find_if(events, [&](const StoredEvent& stored) {
    return came_with(stored, first) && stored.event.at - interval >= start.time;
  });
  if (change != events.end()) start.id = change->sweep - 1;
  return start;
}

SweepId cut_events_at_end(const SweepEntry& last, Duration interval, const Range& range,
                          std::vector<StoredEvent>& events) {
  if (!last.is_merged || !range.until) return last.id;
  // What happens at the end of a range shows in the sweep after it.
  const Time latest = *range.until + (has_length(range) ? interval - 1ns : Duration::zero());
  const auto later = std::ranges::find_if(events, [&](const StoredEvent& stored) {
    return came_with(stored, last) && stored.sweep > 0 && stored.event.at > latest;
  });
  if (later == events.end()) return last.id;
  const SweepId end = later->sweep - 1;
  events.erase(later, events.end());
  return end;
}

std::vector<Time> place_gaps(std::span<const SweepEntry> sweeps, std::span<const StoredEvent> events,
                             std::span<model::Gap> gaps) {
  // By the time of the merged sweep that holds them.
  std::map<Time, std::vector<Time>> restarts;
  for (const auto& [id, event, host_id] : events) {
    if (event.kind != model::change::kStarted || id == 0) continue;
    const auto sweep = std::ranges::lower_bound(sweeps, id, {}, &SweepEntry::id);
    if (sweep != sweeps.end() && sweep->is_merged) restarts[sweep->time].push_back(event.at);
  }
  std::vector<Time> covering;
  covering.reserve(gaps.size());
  for (model::Gap& gap : gaps) {
    covering.push_back(gap.until);
    const auto found = restarts.find(gap.until);
    if (found == restarts.end() || found->second.size() > 1) continue;
    const Time restart = found->second.front();
    gap = {restart - (gap.until - gap.since), restart};
  }
  return covering;
}

void note_straddling(std::span<const SweepEntry> sweeps, const Range& range, model::History& history) {
  // More than a sweep at the default interval can, and than a scheduler's times are off.
  constexpr Duration kFar = 15s;
  const auto straddling = [&](const SweepEntry& sweep) -> std::optional<model::StraddlingSweep> {
    const Time start = sweep.time - sweep.span;
    const Duration outside =
        elapsed(start, range.since.value_or(start)) + elapsed(range.until.value_or(sweep.time), sweep.time);
    if (outside <= kFar) return std::nullopt;
    return model::StraddlingSweep{start, sweep.time, outside};
  };
  if (range.since) history.across_start = straddling(sweeps.front());
  history.across_end = straddling(sweeps.back());
}

}  // namespace fabscope::store
