// What `scontrol show job` prints.
#pragma once

#include "collect/slurm/job_record.h"

namespace fabscope::slurm {

/// One record, or one for each component if `asked` is a whole heterogeneous job. Of a whole array it gives
/// only the ID of the first element.
///
/// scontrol does not escape a job's name, comment or paths, so they can imitate its lines. Where the order of
/// the lines does not show which is real, that is an error.
Result<std::vector<JobRecord>> read_scontrol(std::string_view text, const JobId& asked);

}  // namespace fabscope::slurm
