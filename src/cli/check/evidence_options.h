// The options of `check` that say what to examine.
#pragma once

#include "cli/check/job_option.h"
#include "cli/fabric_input.h"
#include "cli/local_host.h"
#include "store/recall/recall.h"

namespace fabscope::cli {

struct EvidenceOptions {
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<> check_usage() const;
  /// With `--job`: adds the job's output files to `paths`, and takes its hosts and times where the user gave
  /// none.
  Result<> ask_slurm();
  /// Where neither the user nor Slurm gave times.
  void take_times_of_logs(const std::vector<model::Log>& logs);
  /// The user gave a time, which holds for all evidence.
  [[nodiscard]] bool is_about_past() const { return range.since || range.until; }
  [[nodiscard]] bool is_about_live_fabric() const {
    return paths.empty() && !host.is_chosen() && !slurm_job.is_given();
  }
  /// The user's times, and for any that they left out, the job's.
  [[nodiscard]] store::Range range_of_stores() const {
    return {range.since ? range.since : job_range.since, range.until ? range.until : job_range.until};
  }
  [[nodiscard]] bool asks_stores_about_past() const { return is_about_past() || job_range.since; }
  /// What to ask of the store `source`.
  [[nodiscard]] store::Question question(const std::string& source) const {
    return {source, range_of_stores(), interval, !job.empty()};
  }

  std::vector<std::string> paths;
  std::vector<std::string> baselines;
  Duration interval = 5s;
  bool reads_every_module = false;
  store::Range range;
  std::vector<std::string> job;
  JobOption slurm_job;
  store::Range job_range;
  /// The verdict is acted on now, so it takes no times from a job.
  bool is_of_present = false;
  std::vector<std::string> hosts_files;
  LocalHostOptions host;
  FabricOptions fabric;
};

}  // namespace fabscope::cli
