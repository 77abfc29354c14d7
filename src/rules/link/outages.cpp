#include "rules/link/outages.h"

namespace fabscope::rules {
namespace {

void add_absences(const model::History& history, const model::PortId& port, std::vector<Outage>& outages) {
  const auto found = history.absences.find(port);
  if (found == history.absences.end()) return;
  for (const model::Absence& absence : found->second)
    outages.push_back({.down_at = absence.since,
                       .up_at = absence.until.value_or(history.last),
                       .down_age = absence.since_age,
                       .up_age = absence.until_age,
                       .interval = absence.interval,
                       .link_downs = absence.is_link_down ? 1U : 0U,
                       .was_seen = true,
                       .is_over = absence.until.has_value()});
}

/// Both ends count the same link-downs, so the counter that lately counted most stands for all.
std::pair<std::string_view, std::span<const model::ErrorInterval>> busiest_counter(
    const model::History& history, std::span<const model::PortId> ends) {
  std::pair<std::string_view, std::span<const model::ErrorInterval>> busiest;
  std::pair<std::uint64_t, std::uint64_t> highest;
  for (const model::PortId& port : ends) {
    const auto counters = history.error_intervals.find(port);
    if (counters == history.error_intervals.end()) continue;
    for (const auto& [name, error_intervals] : counters->second) {
      if (name == model::kSeenDown || !shows_link_down(name)) continue;
      std::pair<std::uint64_t, std::uint64_t> lately_and_ever;
      for (const model::ErrorInterval& interval : error_intervals) {
        lately_and_ever.first += interval.first_age < link_down_window(history) ? interval.amount : 0;
        lately_and_ever.second += interval.amount;
      }
      if (lately_and_ever > highest)
        std::tie(busiest, highest) = std::pair(decltype(busiest)(name, error_intervals), lately_and_ever);
    }
  }
  return busiest;
}

/// An end that restarts loses its count, so the other may know of more. They add nothing to the link-downs.
void add_those_of_other_end(const model::History& history, std::span<const model::PortId> ends,
                            std::vector<Outage>& outages) {
  for (const model::PortId& port : ends) {
    std::vector<Outage> more;
    for (const model::ErrorInterval& interval : busiest_counter(history, {&port, 1}).second) {
      if (!any_touches(outages, interval.first_age + interval.first_span, interval.last_age))
        more.push_back(
            {interval.first, interval.last, interval.first_age, interval.last_age, interval.first_span});
    }
    outages.insert(outages.end(), more.begin(), more.end());
    std::ranges::stable_sort(outages, std::greater(), &Outage::down_age);
  }
}

}  // namespace

bool shows_link_down(std::string_view counter) {
  return counts_link_downs(model::role_of(counter)) || counter == model::kSeenDown;
}

Duration usual_peace(std::uint64_t count, Duration length) {
  constexpr int kPausesOfPeace = 3;
  const auto pauses = static_cast<std::int64_t>(std::clamp<std::uint64_t>(count, 2, INT32_MAX) - 1);
  return kPausesOfPeace * std::min<Duration>(length / pauses, 24h);
}

bool Outage::touches(Duration older, Duration newer) const {
  // The sweep before and the sweep after may have part of it, unless sweeps are far apart.
  const Duration margin = interval <= 2min ? interval / 2 : Duration::zero();
  return older > up_age - margin && newer <= down_age + (3 * margin);
}

bool any_touches(std::span<const Outage> outages, Duration older, Duration newer) {
  auto outage =
      std::ranges::partition_point(outages, [&](const Outage& each) { return each.down_age > older; });
  if (outage != outages.begin()) --outage;
  for (; outage != outages.end() && outage->down_age + (2 * outage->interval) >= newer; ++outage) {
    if (outage->touches(older, newer)) return true;
  }
  return false;
}

std::vector<Outage> outages_in(const model::History& history, std::span<const model::PortId> ends) {
  std::vector<Outage> outages;
  // Both ends have the same absences.
  for (const model::PortId& port : ends) {
    if (outages.empty()) add_absences(history, port, outages);
  }
  add_absences(history, model::kEveryPort, outages);
  std::ranges::stable_sort(outages, std::greater(), &Outage::down_age);

  std::vector<std::uint64_t> counted(outages.size());
  std::size_t next = 0;
  const auto [counter, intervals] = busiest_counter(history, ends);
  for (const model::ErrorInterval& interval : intervals) {
    while (next < counted.size() && interval.first_age < outages[next].up_age &&
           !outages[next].touches(interval))
      ++next;
    // Of two absences in a row, it goes to the one that it shows.
    if (next + 1 < counted.size() && interval.first_age <= outages[next + 1].down_age) ++next;
    if (next < counted.size() && interval.last_age <= outages[next].down_age &&
        outages[next].touches(interval)) {
      counted[next] += interval.amount;
      outages[next].link_downs = std::max(outages[next].link_downs, counted[next]);
    } else {
      outages.push_back({interval.first, interval.last, interval.first_age, interval.last_age,
                         interval.first_span, interval.amount});
    }
  }
  for (Outage& outage : outages) outage.counter = counter;
  std::ranges::stable_sort(outages, std::greater(), &Outage::down_age);
  add_those_of_other_end(history, ends, outages);
  return outages;
}

}  // namespace fabscope::rules
