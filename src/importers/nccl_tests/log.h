// One file of nccl-tests' output, which may hold many runs.
#pragma once

#include "model/mesh.h"
#include "topology/reading.h"

namespace fabscope::importers::nccl {

struct Log {
  /// In the order in which they start.
  std::vector<model::CollectiveRun> runs;
  std::vector<model::MissingRun> missing_runs;
};

Log read_log(topology::Reading& reading);

}  // namespace fabscope::importers::nccl
