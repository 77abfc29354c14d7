// What to ask sacct for, and what it then prints.
#pragma once

#include "collect/slurm/job_record.h"

namespace fabscope::slurm {

class SacctFormat {
 public:
  /// `known_fields` is the output of `sacct --helpformat`, since sacct refuses a field that it lacks. sacct
  /// escapes nothing, so `delimiter` must be one that no job's name or path can hold.
  SacctFormat(std::string_view known_fields, std::string delimiter);

  /// For each run of the job, without its steps.
  [[nodiscard]] std::vector<std::string> arguments(const JobId& asked) const;
  /// In sacct's order, which is oldest first for any one ID. The rows of other jobs are left out.
  [[nodiscard]] Result<std::vector<JobRecord>> read(std::string_view text, const JobId& asked) const;

 private:
  std::vector<std::string_view> fields_;
  std::string delimiter_;
};

}  // namespace fabscope::slurm
