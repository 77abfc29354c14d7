// What Slurm's commands say of a job.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// As the answers of scontrol and of sacct, whose patterns of file names are then expanded and matched. Then
/// as the name and the comment of a job, which must change nothing else that is read.
void slurm_job(Bytes input);

}  // namespace fabscope::fuzz
