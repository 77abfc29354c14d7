#include "store/format/host_table.h"

#include <algorithm>

namespace fabscope::store {

HostState HostEntry::state_at(SweepId sweep) const {
  const auto later = states.upper_bound(sweep);
  return later == states.begin() ? HostState::left : std::prev(later)->second;
}

bool HostEntry::was_read_by(SweepId sweep) const {
  return std::any_of(states.begin(), states.upper_bound(sweep),
                     [](const auto& state) { return state.second == HostState::read; });
}

std::map<HostId, HostEntry> read_hosts(Database& database) {
  std::map<HostId, HostEntry> hosts;
  Database::Query rows =
      database.query("SELECT id, name, folder, guids FROM hosts WHERE id BETWEEN 1 AND ?", kMaxSlots);
  while (rows.next())
    hosts[static_cast<HostId>(rows.number(0))] = {
        rows.is_null(1) ? std::nullopt : std::optional(rows.text(1)), rows.text(2), rows.text(3)};
  Database::Query states =
      database.query("SELECT host_id, sweep, state FROM host_states WHERE sweep BETWEEN 0 AND ?", kMaxSweeps);
  while (states.next()) {
    constexpr auto kLast = static_cast<std::int64_t>(HostState::left);
    if (const auto host = hosts.find(static_cast<HostId>(states.number(0))); host != hosts.end())
      host->second.states[states.number(1)] =
          static_cast<HostState>(std::clamp<std::int64_t>(states.number(2), 0, kLast));
  }
  return hosts;
}

void write_host(Database& database, HostId id, const HostEntry& host) {
  database.run("INSERT OR REPLACE INTO hosts VALUES (?, ?, ?, ?)", id, host.name, host.folder, host.guids);
}

void write_host_state(Database& database, HostId id, SweepId sweep, HostState state) {
  database.run("INSERT OR REPLACE INTO host_states VALUES (?, ?, ?)", id, sweep, static_cast<int>(state));
}

}  // namespace fabscope::store
