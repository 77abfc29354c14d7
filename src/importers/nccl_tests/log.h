// One file of nccl-tests' output, which may hold many runs.
#pragma once

#include "importers/logs/reader.h"
#include "model/mesh.h"
#include "topology/reading.h"

namespace fabscope::importers::nccl {

struct Log {
  /// In the order in which they start.
  std::vector<model::CollectiveRun> runs;
  std::vector<model::MissingRun> missing_runs;
};

/// `as_job` has tapped the lines.
Log read_log(topology::Reading& reading, logs::LogReader& as_job);

}  // namespace fabscope::importers::nccl
