// When a link went down and came back, by any log.
#pragma once

#include "rules/logs/seen.h"

namespace fabscope::rules::logs {

struct LinkEvent {
  const Seen* seen = nullptr;
  model::LogMoment moment;
  bool is_down = false;
  /// The first of an entry stands for the repeats that were not kept, too.
  std::uint64_t count = 1;
};

/// One for each time that the entry came.
void add_link_events(std::vector<LinkEvent>& events, const Seen& seen, bool is_down);
/// Oldest first.
void sort_link_events(std::vector<LinkEvent>& events);

struct LinkHistory {
  /// Only what touches the range counts.
  LinkHistory(std::vector<LinkEvent> events, const model::TimeRange& range);

  /// More often than a repair or a restart would bring.
  [[nodiscard]] bool is_flapping() const { return most_in_a_day >= 3; }

  /// The line of the first link-down that counts, and that of the return from the last.
  std::vector<Seen> proof;
  /// The times when it was down. Empty if the log has none.
  std::vector<Period> outages;
  std::uint64_t downs = 0;
  /// Of outages that are too short for a restart.
  std::uint64_t most_in_a_day = 0;
  bool is_down = false;
  /// It was down at the end of the range, and the log shows it coming back after that.
  bool is_back_later = false;
  /// The log goes on for more than a day after it last came back.
  bool is_over = false;
  /// It goes on for longer than a host's own check would hold the fault.
  bool is_quiet = false;
};

/// The switches that the fabric or its baseline has the host's cables at.
std::set<model::DeviceIndex> switches_of(const std::string& host, const model::Inventory& inventory);

/// Hosts do not lose their links together by chance, so this blames their switch and none of them.
Symptom common_outage(std::span<const Symptom> of_hosts, const model::Inventory& inventory);
inline constexpr std::size_t kMaxOutagesByChance = 2;

/// A warning if the link is down or flaps, and else a note. The port's name and host may be empty.
Symptom link_symptom(const LinkHistory& history, const model::NamedPort& port);

}  // namespace fabscope::rules::logs
