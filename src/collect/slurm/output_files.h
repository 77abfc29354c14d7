// Finding the files to which a job wrote.
#pragma once

#include <span>

#include "collect/slurm/job_record.h"
#include "model/problem.h"

namespace fabscope::slurm {

struct OutputFiles {
  /// Regular files that are not empty, each once.
  std::vector<std::string> paths;
  std::vector<model::Problem> problems;
  /// Slurm has not kept the file's name, and there is none of the default name. This is not among `problems`,
  /// since the user may have named the file.
  std::optional<model::Problem> wrong_guess;
};

/// Opens none of them. A file among `given`, the user's own paths, stands in for one that it is or whose name
/// it has, and is then listed as the user wrote it.
OutputFiles find_output_files(const JobRecord& job, std::span<const std::string> hosts,
                              std::span<const std::string> given);

}  // namespace fabscope::slurm
