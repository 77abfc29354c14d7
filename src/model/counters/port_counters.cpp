#include "model/counters/port_counters.h"

namespace fabscope::model {

void PortCounters::set(Counter counter, std::uint64_t value, bool is_saturated) {
  // A fabric has a reading for each of its ports, and doubling would leave up to half of every one unused.
  constexpr std::size_t kUsualCounters = 20;
  if (entries_.size() == entries_.capacity())
    entries_.reserve(std::max(kUsualCounters, entries_.size() + (entries_.size() / 4)));
  if (value > 0) counted_roles_ |= std::uint64_t{1} << static_cast<unsigned>(info_of(counter).role);
  if (is_saturated) counted_roles_ |= kSaturatedBit;
  const Entry entry{counter, is_saturated, value};
  if (entries_.empty() || entries_.back().counter < counter) return entries_.push_back(entry);
  const auto place = std::ranges::lower_bound(entries_, counter, {}, &Entry::counter);
  if (place->counter == counter) {
    *place = entry;
  } else {
    entries_.insert(place, entry);
  }
}

const PortCounters::Entry* PortCounters::find(Role role) const {
  const auto catalogue = all_counters();
  const auto found = std::ranges::find(entries_, role, [&](const Entry& entry) {
    return catalogue[static_cast<std::size_t>(entry.counter)].role;
  });
  return found == entries_.end() ? nullptr : &*found;
}

std::vector<Counter> counters_in(std::span<const PortCounters* const> readings) {
  std::vector<bool> is_present(all_counters().size());
  for (const PortCounters* reading : readings) {
    for (const PortCounters::Entry& entry : reading->entries())
      is_present[static_cast<std::size_t>(entry.counter)] = true;
  }
  std::vector<Counter> counters;
  for (const CounterInfo& info : all_counters()) {
    if (is_present[static_cast<std::size_t>(info.counter)]) counters.push_back(info.counter);
  }
  return counters;
}

std::uint64_t delta(const PortCounters& before, const PortCounters& after, Role role) {
  if (!after.may_have_counted(role)) return 0;
  const auto catalogue = all_counters();
  std::uint64_t largest = 0;
  for (const PortCounters::Entry& entry : after.entries()) {
    if (catalogue[static_cast<std::size_t>(entry.counter)].role == role)
      largest = std::max(largest, delta(before, after, entry.counter));
  }
  return largest;
}

}  // namespace fabscope::model
