// From the files and options of `check` to its evidence.
#pragma once

#include "cli/fabric_input.h"
#include "cli/local_host.h"
#include "model/evidence.h"
#include "model/finding.h"
#include "store/recall/recall.h"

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
  model::Evidence gather();
  /// Asks the live fabric, if that is the source, for the serial numbers of the cables to pull.
  void identify_cables(model::Verdict& verdict);
  /// From the stores, for the ports that `verdict` blames.
  void add_timelines(model::Evidence& evidence, const model::Verdict& verdict);
  /// Before anything is printed: while a store is open, its recorder cannot empty its log.
  void close_stores() { stores_.clear(); }

  [[nodiscard]] const std::vector<std::string>& captures() const { return captures_; }

 private:
  void read_store(const std::string& path, model::Evidence& evidence);
  void read_baseline(model::Evidence& evidence);
  void ask_fabric();
  void keep_to_range(model::Evidence& evidence) const;
  [[nodiscard]] store::Question question(const std::string& path) const {
    return {path, range_, interval_, !job_.empty()};
  }

  std::vector<std::string> files_;
  std::vector<std::string> baselines_;
  Duration interval_ = 5s;
  store::Range range_;
  std::vector<std::string> job_;
  std::vector<std::string> hosts_files_;
  LocalHostOptions host_;
  FabricInput input_;

  model::HostNames host_names_;
  std::vector<std::string> captures_;
  /// Each with the index of its first history in the evidence.
  std::vector<std::pair<std::size_t, store::Reader>> stores_;
  std::vector<model::Fabric> store_baselines_;
};

}  // namespace fabscope::cli
