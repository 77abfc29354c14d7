// What the scheduler knows of a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

struct ScheduledJob {
  /// As Slurm writes it: "1234", "1234_7" or "1234+1".
  std::string id;
  /// The first word only: "NODE_FAIL", "TIMEOUT", "COMPLETED", "RUNNING" and so on.
  std::string state;
  /// Of the job's script; as in a shell, 128 and the signal's number if a signal ended it. None while it
  /// runs.
  std::optional<int> exit_code;
  /// In whole seconds. There is no end while the job runs.
  std::optional<Time> start, end;
  /// The node whose failure ended the job. Empty if Slurm does not say.
  std::string failed_node;
  /// The files of its standard output and error that exist, as they are named among the evidence.
  std::vector<std::string> output_files;
};

}  // namespace fabscope::model
