#include "collect/slurm/job.h"

#include "base/text/host_list.h"
#include "base/text/moment.h"
#include "base/text/units.h"
#include "collect/slurm/output_files.h"
#include "collect/slurm/runs.h"

namespace fabscope::slurm {
namespace {

bool lost_node(const JobRecord& run) { return run.state == "NODE_FAIL"; }

/// A heterogeneous job ends as its script does, unless a component lost a node.
model::ScheduledJob as_one_job(std::span<const Runs> components) {
  const auto failed = std::ranges::find_if(components, lost_node, &Runs::last);
  const JobRecord& telling = (failed == components.end() ? components.front() : *failed).last;
  const JobId id = components.size() > 1 ? JobId{telling.id.number} : telling.id;
  model::ScheduledJob job{id.text(),     telling.state, telling.exit_code,
                          telling.start, telling.end,   telling.failed_node};
  for (const Runs& runs : components) {
    job.start = std::min(job.start, runs.last.start);
    job.end = job.end && runs.last.end ? std::max(job.end, runs.last.end) : std::nullopt;
  }
  return job;
}

/// A run that lost a node is likely what the user is asking about, so the status cannot be OK without it.
model::Problem unchecked_runs(const std::string& source, std::span<const JobRecord> earlier) {
  const auto failed = std::find_if(earlier.rbegin(), earlier.rend(), lost_node);
  const JobRecord& run = failed == earlier.rend() ? earlier.back() : *failed;
  const Time start = run.start.value_or(Time());
  return {
      source,
      fmt::format("only its last run is checked, after {}. For the one that ended as {}, check a store with "
                  "--nodelist '{}' --since {} --until {}",
                  counted(earlier.size(), "earlier run"), run.state, run.node_list, moment_text(start),
                  moment_text(run.end.value_or(start))),
      lost_node(run)};
}

void note_runs(const Runs& runs, std::vector<model::Problem>& problems) {
  const std::string source = "job " + runs.last.id.text();
  if (runs.is_requeued)
    problems.push_back({source, "it was requeued; the run before that is checked", false});
  if (!runs.earlier.empty()) {
    problems.push_back(unchecked_runs(source, runs.earlier));
  } else if (runs.last.was_requeued) {
    problems.push_back({source, "it was requeued, and only its last run is checked", false});
  }
  if (runs.last.state == kCompleting)
    problems.push_back(
        {source, "it is completing, so Slurm may list only some of its hosts; ask again later"});
}

/// Only the first component of a heterogeneous job runs the script, and so has the output of all.
JobRecord with_script(const JobRecord& run, Duration time_limit) {
  if (run.id.component.value_or(0) == 0) return run;
  const Result<std::vector<Runs>> first = find_runs({.number = run.id.number, .component = 0}, time_limit);
  return first ? first->front().last : run;
}

}  // namespace

Result<Job> look_up_job(const JobId& id, Duration time_limit, std::span<const std::string> given_paths) {
  const Result<std::vector<Runs>> components = find_runs(id, time_limit);
  if (!components) return fail(components.error());
  Job job{as_one_job(*components)};
  std::string node_list;
  for (const Runs& runs : *components) {
    node_list += runs.last.node_list + ' ';
    note_runs(runs, job.problems);
  }
  Result<std::vector<std::string>> hosts = expand_host_list(node_list);
  if (!hosts || hosts->empty())
    return fail("the nodes of job {} cannot be read: {}", id.text(),
                hosts ? "there are none" : hosts.error().message);
  job.hosts = std::move(*hosts);
  OutputFiles output =
      find_output_files(with_script(components->front().last, time_limit), job.hosts, given_paths);
  job.scheduled.output_files = std::move(output.paths);
  std::ranges::move(output.problems, std::back_inserter(job.problems));
  job.wrong_guess = std::move(output.wrong_guess);
  return job;
}

}  // namespace fabscope::slurm
