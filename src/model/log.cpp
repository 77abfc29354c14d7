#include "model/log.h"

#include <fmt/format.h>

#include <set>

namespace fabscope::model {

Log log_of(const ScheduledJob& job) {
  struct State {
    std::string_view name;
    Sign sign;
    std::string_view words;
  };
  constexpr auto kStates = std::to_array<State>({{"COMPLETED", Sign::finished},
                                                 {"FAILED", Sign::exited},
                                                 {"TIMEOUT", Sign::time_limit},
                                                 {"DEADLINE", Sign::time_limit},
                                                 {"NODE_FAIL", Sign::node_failure},
                                                 {"BOOT_FAIL", Sign::node_failure},
                                                 {"OUT_OF_MEMORY", Sign::host_memory},
                                                 {"CANCELLED", Sign::stopped, "was cancelled"},
                                                 {"PREEMPTED", Sign::stopped, "was preempted"}});
  Log log{.source = "Slurm", .runs = {{.job_id = job.id}}, .is_of_scheduler = true};
  const auto* state = std::ranges::find(kStates, job.state, &State::name);
  if (state == kStates.end()) return log;
  LogEntry& entry = log.runs.front().entries.emplace_back();
  std::tie(entry.sign, entry.words, entry.peer, entry.first.at) =
      std::tie(state->sign, state->words, job.failed_node, job.end);
  entry.quote = fmt::format("job {} ended as {}", job.id, job.state);
  if (entry.sign == Sign::exited && job.exit_code != 0) entry.code = job.exit_code;
  return log;
}

std::vector<std::string> hosts_of_jobs(std::span<const Log> logs) {
  std::set<std::string> hosts;
  for (const Log& log : logs) {
    for (const LogRun& run : log.runs) {
      for (const LogProcess& process : run.processes) hosts.insert(process.host);
      for (const LogEntry& entry : run.entries) hosts.insert(entry.host);
    }
  }
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

TimeRange time_of_jobs(std::span<const Log> logs) {
  // Often only the errors have times, and their cause comes earlier: a watchdog waits for half an hour.
  constexpr Duration kBefore = 1h;
  constexpr Duration kAfter = 5min;
  TimeRange range;
  const auto include = [&](const LogMoment& moment, bool is_error) {
    if (!moment.at) return;
    range.since = std::min(range.since.value_or(Time::max()), *moment.at - (is_error ? kBefore : 0s));
    range.until = std::max(range.until.value_or(Time::min()), *moment.at + (is_error ? kAfter : 1s));
  };
  for (const Log& log : logs) {
    if (log.runs.empty() || log.is_of_scheduler) continue;
    for (const LogRun& run : log.runs) {
      for (const LogEntry& entry : run.entries) {
        include(entry.first, entry.sign >= Sign::exited);
        include(entry.last(), entry.sign >= Sign::exited);
      }
    }
    include(log.first_line, false);
    include(log.last_line, false);
  }
  return range;
}

std::optional<Address> own_address_in(const LogEntry& entry) {
  const bool is_own =
      entry.sign == Sign::address || entry.sign == Sign::adapters || entry.sign == Sign::own_lid;
  return is_own && !entry.host.empty() ? Address::parse(entry.peer) : std::nullopt;
}

}  // namespace fabscope::model
