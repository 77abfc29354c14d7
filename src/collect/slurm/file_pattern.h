// The patterns of `sbatch --output`, such as "logs/%x-%j.%N.out".
#pragma once

#include <set>

#include "collect/slurm/job_record.h"

namespace fabscope::slurm {

/// One name of a path, in which what varies by node, task, step or restart is left open.
class NamePattern {
 public:
  enum class Part : std::uint8_t {
    text,
    number,
    /// A number, "batch" or "extern".
    step,
    /// Nothing, or a dot and a step.
    step_suffix,
    /// Letters, digits, dashes and underscores.
    word,
    /// The name of one of the job's hosts.
    host,
  };

  /// `text` is that of a `Part::text`, and otherwise what the pattern had there.
  void add(Part part, std::string_view text);
  [[nodiscard]] bool is_literal() const;
  /// With the open parts as the pattern had them.
  [[nodiscard]] std::string text() const;
  /// `hosts` are plain host names.
  [[nodiscard]] bool matches(std::string_view name, const std::set<std::string>& hosts) const;

 private:
  std::vector<std::pair<Part, std::string>> parts_;
};

/// The names of the absolute path, from the root down, with all filled in that `job` tells. A job's name is
/// never taken for a pattern.
Result<std::vector<NamePattern>> expand_file_pattern(std::string_view pattern, const JobRecord& job);

/// Whether the path holds the job's number, so that no other job is likely to have written there.
bool names_job(std::string_view path, const JobRecord& job);

}  // namespace fabscope::slurm
