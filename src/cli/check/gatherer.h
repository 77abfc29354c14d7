// From the files and options of `check` to its evidence.
#pragma once

#include "cli/fabric_input.h"
#include "cli/local_host.h"
#include "evidence/evidence.h"
#include "evidence/finding.h"
#include "history/recall.h"

namespace fabscope::cli {

class Gatherer {
 public:
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<> check_usage() const;
  [[nodiscard]] bool is_about_past() const { return range_.since || range_.until; }

  /// The files of `--hosts` and `--node-name-map`, before `gather`. One that gives no name is an error.
  Result<> read_names();
  /// Once. What cannot be read is among the evidence's problems.
  evidence::Evidence gather();
  /// Asks the live fabric, if that is the source, for the serial numbers of the cables to pull.
  void identify_cables(evidence::Verdict& verdict);
  /// From the stores, for the ports that `verdict` blames.
  void add_timelines(evidence::Evidence& evidence, const evidence::Verdict& verdict);
  /// Before anything is printed: while a store is open, its recorder cannot empty its log.
  void close_stores() { stores_.clear(); }

  [[nodiscard]] const std::vector<std::string>& captures() const { return captures_; }

 private:
  void read_store(const std::string& path, evidence::Evidence& evidence);
  void read_baseline(evidence::Evidence& evidence);
  void ask_fabric();
  void keep_to_range(evidence::Evidence& evidence) const;
  [[nodiscard]] history::Question question(const std::string& path) const {
    return {path, range_, interval_, !job_.empty()};
  }

  std::vector<std::string> files_;
  std::vector<std::string> baselines_;
  Duration interval_ = 5s;
  history::Range range_;
  std::vector<std::string> job_;
  std::vector<std::string> hosts_files_;
  LocalHostOptions host_;
  FabricInput input_;

  evidence::HostNames host_names_;
  std::vector<std::string> captures_;
  /// One for each of the evidence's histories.
  std::vector<history::Reader> stores_;
  std::vector<evidence::Fabric> store_baselines_;
};

}  // namespace fabscope::cli
