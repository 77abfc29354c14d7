// One run of a job, or of one component of it, as scontrol or sacct tells of it.
#pragma once

#include <vector>

#include "base/time.h"
#include "collect/slurm/job_id.h"

namespace fabscope::slurm {

struct JobOutput {
  enum class Source : std::uint8_t {
    /// It has filled in some of the pattern; which parts depends on its version.
    scontrol,
    /// As the user wrote it.
    sacct,
    /// Slurm has not kept the name, so this is its default.
    guess,
  };

  Source source = Source::guess;
  /// As for `sbatch --output`: standard output, and perhaps standard error. Empty for a job with no script.
  std::vector<std::string> patterns;
};

/// The columns that both commands print alike.
struct RunColumns {
  std::string_view state, exit_code, start, end, node_list, failed_node;
};

struct JobRecord {
  /// Times must be in seconds since 1970, or else local and in Slurm's standard form.
  Result<> read(const RunColumns& columns);
  /// Whether it is that job, or a part of it.
  [[nodiscard]] bool is_of(const JobId& asked) const;
  /// Whether `asked` is the ID of the whole array of which this is an element.
  [[nodiscard]] bool is_in_array(const JobId& asked) const;
  [[nodiscard]] bool has_started() const { return start && !node_list.empty(); }

  JobId id;
  /// Each element and component also has a number to itself, which is what `%j` stands for.
  std::uint32_t own_number = 0;
  std::string name;
  std::string user;
  std::string state;
  std::optional<int> exit_code;
  std::optional<Time> start, end;
  std::string node_list;
  std::string failed_node;
  /// Only scontrol says so.
  bool was_requeued = false;
  std::string work_directory;
  JobOutput output;
};

}  // namespace fabscope::slurm
