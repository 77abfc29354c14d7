// What the runs of nccl-tests could not show.
#pragma once

#include "model/finding.h"

namespace fabscope::rules {

/// For a mesh that is from logs.
void note_run_coverage(const model::Mesh& mesh, model::Coverage& coverage);

}  // namespace fabscope::rules
