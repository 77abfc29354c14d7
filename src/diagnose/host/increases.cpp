#include "diagnose/host/increases.h"

#include <algorithm>
#include <set>

namespace fabscope::diagnose {
namespace {

using model::CounterInterval;
using model::Role;
using model::role_of;

/// The sweeps before which the port's counters began anew.
std::set<Time> resets_of(const model::History& history, const model::PortId& port) {
  namespace change = model::change;
  std::set<Time> resets;
  for (const model::Event& event : history.events) {
    if (event.port && event.port != port) continue;
    if (event.kind == change::kReboot || event.kind == change::kCleared || event.kind == change::kNodeJoined)
      resets.insert(event.at);
  }
  return resets;
}

std::vector<CounterInterval> intervals_in_store(const model::History& history, const model::PortId& port) {
  namespace change = model::change;
  std::vector<CounterInterval> intervals;
  const std::set<Time> resets = resets_of(history, port);
  for (const model::Event& event : history.events) {
    if (event.port && event.port != port) continue;
    if (event.kind == change::kLinkUp && event.at <= history.last)
      intervals.push_back({.until = event.at, .age = history.last - event.at, .has_link_up = true});
  }
  // One sweep may be too short for a rate of errors.
  const Duration shortest = std::min<Duration>(1min, history.recorded_length);
  if (const auto counters = history.error_intervals.find(port); counters != history.error_intervals.end()) {
    for (const auto& [name, error_intervals] : counters->second) {
      for (const model::ErrorInterval& spell : error_intervals) {
        if (spell.last_age > model::kLinkDownWindow || (spell.sweeps == 1 && resets.contains(spell.last)))
          continue;
        const Duration span = std::max(spell.first_age - spell.last_age + spell.first_span, shortest);
        intervals.push_back({spell.last, spell.last_age, span, false, {{name, spell.amount}}});
      }
    }
  }
  std::ranges::stable_sort(intervals, std::greater(), &CounterInterval::age);
  return intervals;
}

}  // namespace

Increase::Increase(const LocalPort& local, const CounterInterval& interval,
                   std::initializer_list<Role> roles) {
  std::vector<std::string> parts;
  for (const auto& [name, increase] : interval.increases) {
    if (std::ranges::count(roles, role_of(name)) == 0) continue;
    most = std::max(most, increase);
    by_sort.add(name, increase);
    parts.push_back(fmt::format("{} by {}", name, grouped(increase)));
    values.emplace_back(name + "_rise", increase);
  }
  if (parts.empty()) return;
  const Duration span = std::max<Duration>(interval.span, 1ms);
  text = fmt::format("in {}, {} raised {}", readable(span), local.link_name(), listed(parts, parts.size()));
  values.emplace_back("interval_seconds", in_seconds(span));
}

void Increase::support(model::Finding& finding, const HostExamination& exam) const {
  if (most > 0) finding.evidence.push_back({exam.host.source, text, values});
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

std::vector<CounterInterval> link_intervals(const HostExamination& exam, const LocalPort& local) {
  std::vector<CounterInterval> intervals;
  if (const model::History* history = exam.history()) {
    intervals = intervals_in_store(*history, id_of(exam.host, *local.adapter, local.port->number));
  } else if (local.earlier != nullptr) {
    intervals = local.earlier->intervals;
  }
  for (CounterInterval& interval : intervals)
    std::erase_if(interval.increases, [&](const auto& counter) {
      // The errors that a bond counts as a whole may come with the link-down of any member.
      return !local.owns(counter.first) &&
             (local.member != nullptr || !model::counts_link_downs(role_of(counter.first)));
    });
  return intervals;
}

std::optional<model::History> history_of_link(const HostExamination& exam, const LocalPort& local) {
  const model::History& whole = *exam.history();
  const model::PortId port = id_of(exam.host, *local.adapter, local.port->number);
  const std::set<Time> resets = resets_of(whole, port);
  if (!whole.error_intervals.contains(port) || (local.member == nullptr && resets.empty()))
    return std::nullopt;
  model::History history = whole;
  auto& counters = history.error_intervals.at(port);
  if (local.member != nullptr)
    std::erase_if(counters, [&](const auto& counter) { return !local.owns(counter.first); });
  for (const auto& [name, error_intervals] : counters) {
    for (const model::ErrorInterval& spell : error_intervals) {
      if (resets.contains(spell.first))
        history.absences[port].push_back(
            {spell.first, spell.first, spell.first_age, spell.first_age, spell.first_span});
    }
  }
  return history;
}

Duration hold_time(std::uint64_t count, Duration length) {
  constexpr int kUsualGapsOfPeace = 3;
  const auto gaps = static_cast<std::int64_t>(std::clamp<std::uint64_t>(count, 2, INT32_MAX) - 1);
  return std::max(model::kHoldTime, kUsualGapsOfPeace * std::min(length / gaps, model::kLinkDownWindow));
}

void date_by_interval(model::Finding& finding, const HostExamination& exam, const CounterInterval& first) {
  if (exam.history() == nullptr) finding.first_seen = first.until;
}

}  // namespace fabscope::diagnose
