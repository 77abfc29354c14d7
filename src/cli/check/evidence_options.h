// The options of `check` that say what to examine.
#pragma once

#include "cli/fabric_input.h"
#include "cli/local_host.h"
#include "store/recall/recall.h"

namespace fabscope::cli {

struct EvidenceOptions {
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<> check_usage() const;
  [[nodiscard]] bool is_about_past() const { return range.since || range.until; }
  /// What to ask of the store `source`.
  [[nodiscard]] store::Question question(const std::string& source) const {
    return {source, range, interval, !job.empty()};
  }

  std::vector<std::string> paths;
  std::vector<std::string> baselines;
  Duration interval = 5s;
  bool reads_every_module = false;
  store::Range range;
  std::vector<std::string> job;
  std::vector<std::string> hosts_files;
  LocalHostOptions host;
  FabricOptions fabric;
};

}  // namespace fabscope::cli
