// Asking Slurm's commands about a job. Both only read.
#pragma once

#include "collect/slurm/job_record.h"

namespace fabscope::slurm {

/// Empty if the command does not know the job. An error names the command.
using Answer = Result<std::vector<JobRecord>>;

/// slurmctld knows the current run of a job, until some minutes after its end.
Answer ask_scontrol(const JobId& id, Duration time_limit);

/// The accounting database, where a site has one, knows every run.
Answer ask_sacct(const JobId& id, Duration time_limit);

}  // namespace fabscope::slurm
