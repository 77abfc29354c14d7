#include "model/counters/named_counters.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "model/counters/catalogue.h"

namespace fabscope::model {

CounterName::CounterName(std::string_view text) {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  struct Names {
    std::mutex lock;
    std::unordered_map<std::string, Role, Hash, std::equal_to<>> roles;
  };
  // Never destroyed, since a thread that hung in a driver may wake while the process exits.
  static Names* const kNames = new Names;
  const std::scoped_lock turn(kNames->lock);
  auto known = kNames->roles.find(text);
  if (known == kNames->roles.end()) known = kNames->roles.emplace(text, role_of(text)).first;
  shared_ = &*known;
}

NamedCounters::NamedCounters(std::initializer_list<std::pair<std::string_view, std::uint64_t>> counters) {
  for (const auto& [name, count] : counters) add(name, count);
}

std::ptrdiff_t NamedCounters::place_of(std::string_view name) const {
  // Most are added in order.
  if (entries_.empty() || entries_.back().first.text() < name) return std::ssize(entries_);
  return std::ranges::lower_bound(entries_, name, {},
                                  [](const value_type& entry) { return std::string_view(entry.first); }) -
         entries_.begin();
}

NamedCounters::const_iterator NamedCounters::find(std::string_view name) const {
  const auto place = entries_.begin() + place_of(name);
  return place != end() && place->first == name ? place : end();
}

std::uint64_t& NamedCounters::add(std::string_view name, std::uint64_t initial) {
  const auto place = entries_.begin() + place_of(name);
  if (place != entries_.end() && place->first == name) return place->second;
  return entries_.emplace(place, CounterName(name), initial)->second;
}

void NamedCounters::merge(const NamedCounters& other) {
  for (const auto& [name, count] : other) add(name, count);
}

}  // namespace fabscope::model
