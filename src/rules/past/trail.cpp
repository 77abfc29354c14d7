#include "rules/past/trail.h"

#include <algorithm>

namespace fabscope::rules {

std::uint64_t amount_within(const std::vector<model::ErrorInterval>& error_intervals, Duration age) {
  std::uint64_t amount = 0;
  for (const model::ErrorInterval& interval : error_intervals)
    amount += interval.first_age < age ? interval.amount : 0;
  return amount;
}

std::uint64_t Trail::increase_within(Duration age) const {
  std::uint64_t most = 0;
  for (const auto& [name, error_intervals] : counters)
    most = std::max(most, amount_within(*error_intervals, age));
  return most;
}

std::vector<model::ErrorInterval> Trail::error_intervals() const {
  std::vector<model::ErrorInterval> all;
  for (const auto& [name, error_intervals] : counters)
    all.insert(all.end(), error_intervals->begin(), error_intervals->end());
  std::ranges::stable_sort(all, std::greater(), &model::ErrorInterval::first_age);
  return all;
}

Trail::Trail(const model::ErrorLog& log) {
  for (const auto& [name, intervals] : log) counters.emplace_back(name, &intervals);
}

Trail::Trail(const model::History& in, std::span<const model::PortId> ports, const CounterChoice& choice) {
  for (const model::PortId& port : ports) {
    const auto log = in.error_intervals.find(port);
    if (log == in.error_intervals.end()) continue;
    for (const auto& [name, intervals] : log->second) {
      if (!intervals.empty() && choice(name)) counters.emplace_back(name, &intervals);
    }
  }
}

}  // namespace fabscope::rules
