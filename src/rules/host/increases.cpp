#include "rules/host/increases.h"

#include <algorithm>

#include "rules/link/link.h"

namespace fabscope::rules {
using model::CounterInterval;
using model::role_of;

Increase::Increase(const LocalPort& local, const CounterInterval& interval,
                   std::initializer_list<Role> roles) {
  std::vector<std::string> parts;
  for (const auto& [name, increase] : interval.increases) {
    if (std::ranges::count(roles, role_of(name)) == 0) continue;
    counters.push_back(name);
    most = std::max(most, increase);
    parts.push_back(fmt::format("{} {}by {}", name, parts.empty() ? "increased " : "", grouped(increase)));
    values.emplace_back(delta_key(name), increase);
  }
  if (parts.empty()) return;
  const Duration span = std::max<Duration>(interval.span, 1ms);
  text = fmt::format("at {}, {} in {}", local.link_name(), listed(parts, parts.size()), readable(span));
  values.emplace_back("interval_seconds", in_seconds(span));
}

void Increase::support(Symptom& symptom, const HostExamination& exam) const {
  if (most > 0) symptom.evidence.push_back({exam.host.source, text, values});
}

std::uint64_t largest_increase(const CounterInterval& interval, Role role) {
  std::uint64_t most = 0;
  for (const auto& [name, increase] : interval.increases) {
    if (increase > most && role_of(name) == role) most = increase;
  }
  return most;
}

bool has_counter(const model::HostPort& port, Role role) {
  return std::ranges::any_of(port.counters,
                             [&](const auto& counter) { return role_of(counter.first) == role; });
}

bool shows_link_downs(const model::HostPort& port, std::string_view counter) {
  const Role role = role_of(counter);
  if (role != Role::carrier_losses) return role == Role::link_downs;
  // The kernel lists InfiniBand's counter for an Ethernet port too, whether or not it counts there.
  return std::ranges::none_of(port.counters, [](const auto& other) {
    return other.first != "link_downed" && role_of(other.first) == Role::link_downs;
  });
}

bool has_link_change(const model::HostPort& port, const CounterInterval& interval) {
  return interval.has_link_up || std::ranges::any_of(interval.increases, [&](const auto& counter) {
           return shows_link_downs(port, counter.first);
         });
}

}  // namespace fabscope::rules
