#include "diagnose/past/past.h"

namespace fabscope::diagnose {

std::uint64_t amount_within(const std::vector<model::ErrorInterval>& error_intervals, Duration age) {
  std::uint64_t amount = 0;
  for (const model::ErrorInterval& spell : error_intervals)
    amount += spell.first_age < age ? spell.amount : 0;
  return amount;
}

std::uint64_t Trail::risen_within(Duration age) const {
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

bool counts_falls(std::string_view counter) {
  return counts_link_downs(model::role_of(counter)) || counter == model::kSeenDown;
}

Trail Past::trail(std::span<const model::PortId> ports, const Choice& choice) const {
  for (const model::History& history : histories_) {
    Trail found{&history};
    for (const model::PortId& port : ports) {
      const auto counters = history.error_intervals.find(port);
      if (counters == history.error_intervals.end()) continue;
      for (const auto& [name, error_intervals] : counters->second) {
        if (!error_intervals.empty() && choice(name)) found.counters.emplace_back(name, &error_intervals);
      }
    }
    if (!found.counters.empty()) return found;
  }
  return {};
}

}  // namespace fabscope::diagnose
