#include "collect/slurm/runs.h"

#include <map>

#include "collect/slurm/commands.h"

namespace fabscope::slurm {
namespace {

/// Of one component.
struct Records {
  std::optional<JobRecord> current;
  std::vector<JobRecord> accounted;
};

bool needs_accounting(const JobRecord& record) { return record.was_requeued || record.state == kCompleting; }

Error not_found(const JobId& id, const Answer& current, const Answer& accounted) {
  if (current && accounted) return {fmt::format("Slurm knows no job {}", id.text())};
  return {fmt::format("cannot look up job {}: {}, and {}", id.text(),
                      current ? "scontrol does not know it" : current.error().message,
                      accounted ? "sacct does not know it" : accounted.error().message)};
}

Error not_started(const JobRecord& record) {
  const std::string id = record.id.text();
  if (record.was_requeued)
    return {
        fmt::format("job {} was requeued and has not started again, and sacct has no earlier run of it", id)};
  if (record.state == "PENDING")
    return {fmt::format("job {} is pending, so there is nothing to check yet", id)};
  return {fmt::format("job {} is {} and never started, so there is nothing to check", id, record.state)};
}

Result<Runs> runs_from(Records records) {
  std::vector<JobRecord>& runs = records.accounted;
  const JobRecord newest = records.current ? *records.current : runs.back();
  // Slurm's numbers wrap around, so an old row may be another job's.
  std::erase_if(runs, [&](const JobRecord& run) {
    return !run.has_started() || run.user != newest.user ||
           (run.name != newest.name && run.start != newest.start);
  });
  if (newest.has_started() && (newest.state != kCompleting || runs.empty())) {
    std::erase_if(runs, [&](const JobRecord& run) { return run.start >= newest.start; });
    runs.push_back(newest);
  }
  if (runs.empty()) return fail(not_started(newest));
  JobRecord last = std::move(runs.back());
  runs.pop_back();
  if (records.current) last.output = newest.output;
  return Runs{std::move(last), std::move(runs), !newest.has_started() && newest.state != kCompleting};
}

}  // namespace

Result<std::vector<Runs>> find_runs(const JobId& id, Duration time_limit) {
  const Answer current = ask_scontrol(id, time_limit);
  const bool is_enough = current && !current->empty() && std::ranges::none_of(*current, needs_accounting);
  const Answer accounted = is_enough ? Answer() : ask_sacct(id, time_limit);

  std::map<std::uint32_t, Records> components;
  for (const Answer* answer : {&current, &accounted}) {
    for (JobRecord& record : answer->value_or(std::vector<JobRecord>())) {
      if (record.is_in_array(id))
        return fail("job {} is an array; name one of its elements, such as {}", id.text(), record.id.text());
      Records& records = components[record.id.component.value_or(0)];
      if (answer == &current) {
        records.current = std::move(record);
      } else {
        records.accounted.push_back(std::move(record));
      }
    }
  }
  if (components.empty()) return fail(not_found(id, current, accounted));
  std::vector<Runs> all;
  for (auto& [component, records] : components) {
    Result<Runs> runs = runs_from(std::move(records));
    if (!runs) return fail(runs.error());
    all.push_back(std::move(*runs));
  }
  return all;
}

}  // namespace fabscope::slurm
