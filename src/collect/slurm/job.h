// All that Slurm can tell of one job. docs/slurm-job.md has the rules.
#pragma once

#include <span>

#include "collect/slurm/job_id.h"
#include "model/problem.h"
#include "model/scheduled_job.h"

namespace fabscope::slurm {

/// Its last run.
struct Job {
  model::ScheduledJob scheduled;
  /// Never empty.
  std::vector<std::string> hosts;
  std::vector<model::Problem> problems;
  /// As in `OutputFiles`.
  std::optional<model::Problem> wrong_guess;
};

/// `time_limit` is for each command, and `given_paths` are as for `find_output_files`.
Result<Job> look_up_job(const JobId& id, Duration time_limit, std::span<const std::string> given_paths);

}  // namespace fabscope::slurm
