// From the paths and options of `check` to its evidence.
#pragma once

#include "cli/check/evidence_options.h"
#include "importers/imported.h"
#include "model/finding.h"

namespace fabscope::cli {

class Gatherer {
 public:
  explicit Gatherer(EvidenceOptions& options) : options_(options), input_(options.fabric) {}

  /// The files of `--hosts` and `--node-name-map`, before `gather`. One that gives no name is an error.
  Result<> read_names();
  /// Once. What cannot be read is among the evidence's problems.
  model::Evidence gather();
  /// Adds the count of unknown files, and if the live fabric is the source, the serial numbers of the cables
  /// to pull.
  void complete(model::Verdict& verdict);
  /// From the stores, which it opens again, for the ports that `verdict` blames.
  void add_timelines(model::Evidence& evidence, const model::Verdict& verdict) const;

  [[nodiscard]] std::span<const input::DeferredFile> captures() const { return imported_.captures; }

 private:
  void read_stores();
  void join_fabric();

  EvidenceOptions& options_;
  FabricInput input_;
  model::HostNames host_names_;
  importers::Imported imported_;
  /// For each of the evidence's histories, which of the stores it is from.
  std::vector<std::size_t> store_of_history_;
  std::vector<model::Fabric> store_baselines_;
};

}  // namespace fabscope::cli
