// `--job`: what Slurm knows of a job, and the recorder's store, as the input of `check`.
#pragma once

#include "cli/command.h"
#include "collect/slurm/job.h"
#include "importers/imported.h"

namespace fabscope::cli {

class JobOption {
 public:
  void add_to(std::vector<Option>& options);
  [[nodiscard]] bool is_given() const { return id_.has_value(); }
  /// Asks Slurm, if the option was given. `paths` are the user's own.
  Result<> look_up(std::span<const std::string> paths);
  /// Once it was looked up.
  [[nodiscard]] const std::optional<slurm::Job>& job() const { return job_; }
  /// Adds what Slurm said. If the paths held no store, it also adds the recorder's, provided that can be read
  /// and has sweeps in `range`.
  void complete(importers::Imported& imported, const store::Range& range) const;
  [[nodiscard]] std::vector<std::string> output_files() const {
    return job_ ? job_->scheduled.output_files : std::vector<std::string>();
  }

 private:
  std::optional<slurm::JobId> id_;
  Duration time_limit_ = 20s;
  std::optional<slurm::Job> job_;
};

}  // namespace fabscope::cli
