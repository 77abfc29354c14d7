// One file of nccl-tests' output, which may hold many runs.
#pragma once

#include "model/mesh.h"
#include "topology/reading.h"

namespace fabscope::importers::nccl {

/// In the order in which they start.
std::vector<model::CollectiveRun> read_runs(topology::Reading& reading);

}  // namespace fabscope::importers::nccl
