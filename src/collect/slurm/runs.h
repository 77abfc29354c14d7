// The runs of a job, from what scontrol and sacct say together.
#pragma once

#include "collect/slurm/job_record.h"

namespace fabscope::slurm {

/// Those of a job, or of one component of it.
struct Runs {
  /// The last that started.
  JobRecord last;
  /// Of a job that was requeued, oldest first, as far as sacct knows them.
  std::vector<JobRecord> earlier;
  /// It was requeued after `last`, and has not started again.
  bool is_requeued = false;
};

/// One for each component, in order, and never none. A job that is unknown, has not started or is a whole
/// array is an error. `time_limit` is for each command.
Result<std::vector<Runs>> find_runs(const JobId& id, Duration time_limit);

/// While a job is in this state, scontrol lists only the nodes that have not finished with it.
inline constexpr std::string_view kCompleting = "COMPLETING";

}  // namespace fabscope::slurm
