#include "store/read/continuity.h"

namespace fabscope::store {
namespace {

std::vector<Duration> intervals_of(std::span<const SweepEntry> sweeps) {
  std::vector<Duration> intervals;
  intervals.reserve(sweeps.size());
  for (const SweepEntry& sweep : sweeps) {
    if (sweep.span > Duration::zero()) intervals.push_back(sweep.span / sweeps_in(sweep));
  }
  return intervals;
}

Duration lower_median(std::vector<Duration> values) {
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// For each sweep, the earliest time among it and those after it.
std::vector<Time> latest_possible_times(std::span<const SweepEntry> sweeps) {
  std::vector<Time> times(sweeps.size());
  Time earliest = Time::max();
  for (std::size_t index = sweeps.size(); index-- > 0;)
    times[index] = earliest = std::min(earliest, sweeps[index].time);
  return times;
}

}  // namespace

void take_back_false_spans(std::span<SweepEntry> sweeps) {
  constexpr Duration kMinError = 1h;
  const std::vector<Time> possible = latest_possible_times(sweeps);
  Duration taken{};
  for (std::size_t index = 1; index < sweeps.size(); ++index) {
    SweepEntry& sweep = sweeps[index];
    // If the sweep before is in the future too, it is the later clock that is behind.
    const Duration error = sweep.time - possible[index];
    if (error > kMinError && sweep.span > kMinError && sweeps[index - 1].time <= possible[index]) {
      accumulate(taken, std::min(error, sweep.span));
      sweep.span -= std::min(error, sweep.span);
      sweep.time = possible[index];
    }
    sweep.clock = std::max(sweep.clock - taken, Duration::zero());
  }
}

/// The recorder may have been restarted with another interval, so each side is heard alone.
Duration usual_span(std::span<const SweepEntry> sweeps, std::size_t index) {
  constexpr std::size_t kNeighbours = 8;
  constexpr std::size_t kEnough = 3;
  constexpr Duration kLongestInterval = 24h;
  constexpr Duration kLongestUnconfirmed = 1h;
  std::vector<Duration> before = intervals_of(sweeps.first(index).last(std::min(index, kNeighbours)));
  const std::vector<Duration> after =
      intervals_of(sweeps.subspan(index + 1, std::min(sweeps.size() - index - 1, kNeighbours)));
  Duration interval{};
  if (before.size() >= kEnough) interval = lower_median(before);
  if (after.size() >= kEnough) interval = std::max(interval, lower_median(after));
  if (interval == Duration::zero()) {
    before.insert(before.end(), after.begin(), after.end());
    if (before.empty()) before.push_back(sweeps[index].span / sweeps_in(sweeps[index]));
    interval = std::min(lower_median(before), kLongestUnconfirmed);
  }
  return std::min(interval, kLongestInterval) * sweeps_in(sweeps[index]);
}

std::vector<model::Gap> gaps_in(std::span<const SweepEntry> sweeps, std::size_t last) {
  // A sweep that discovers the fabric takes longer than the others.
  constexpr Duration kSlack = 2s;
  std::vector<model::Gap> gaps;
  for (std::size_t index = 1; index <= last; ++index) {
    const SweepEntry& sweep = sweeps[index];
    if (sweep.span <= kSlack) continue;
    const Duration usual = usual_span(sweeps, index);
    if (sweep.span <= (sweep.is_merged ? usual + (usual / 4) : 3 * usual) + kSlack) continue;
    gaps.push_back({sweep.time - sweep.span + (sweep.is_merged ? usual : Duration::zero()), sweep.time});
  }
  return gaps;
}

}  // namespace fabscope::store
