// What the runs of nccl-tests show besides a culprit. They cannot be retested as a mesh's pairs are, so every
// bad run is reported by its hosts' names.
#pragma once

#include "rules/mesh/localise.h"
#include "rules/symptom.h"

namespace fabscope::rules {

/// "node1 with node2", or "node[1-8]" for a run that is not of a pair.
std::string hosts_text(const model::CollectiveRun& run);

/// "node1 with node2, all_reduce of 8.59 GB"
std::string run_text(const model::CollectiveRun& run);

/// `usual` is the bus bandwidth of like runs, for a run that is slow.
model::Observation observe_run(const model::CollectiveRun& run, std::optional<double> usual = {});

class BadRuns {
 public:
  explicit BadRuns(const Survey& survey) : survey_(survey) {}

  /// Of a mesh that is from logs: trials that no culprit accounts for, and the hosts that they gather round.
  void add_pairs(std::span<const Trial> trials, std::span<const std::string> worst, bool of_speed);
  /// Adds the runs that are not of a pair. One with a host that is blamed in `found` becomes evidence there.
  void add_others(const model::Mesh& mesh, Symptoms& found);
  /// Failures and stops that gather round a host that `found` has as slow become a part of that finding.
  void give_to_slow_hosts(Symptoms& found);

  /// One for each way of going wrong.
  [[nodiscard]] Symptoms symptoms() const;

 private:
  enum class Trouble : std::uint8_t { wrong_values, network_error, stop, slowness };

  struct Case {
    const model::CollectiveRun* run = nullptr;
    std::optional<double> usual;
  };

  struct Cases {
    /// One for each set of hosts.
    std::map<std::vector<std::string>, Case> by_hosts;
    std::set<const model::Mesh*> meshes;
    std::set<std::string> worst;
    /// Of the pairs among them.
    std::vector<Trial> trials;
  };

  Cases& add(const model::Mesh& mesh, Case each);
  void give_to_slow_hosts(Trouble trouble, Cases& cases, const std::map<std::string, Symptom*>& slow) const;
  /// The one host that is in all of several cases, though not in every run. Empty if there is none.
  [[nodiscard]] static std::string host_in_all(const Cases& cases);
  [[nodiscard]] Symptom symptom_of_cases(Trouble trouble, const Cases& cases) const;
  [[nodiscard]] bool is_surely_slow(const Cases& cases) const;

  const Survey& survey_;
  std::map<Trouble, Cases> cases_;
  /// Runs within one host that gave wrong values, which only that host can have caused.
  Cases of_one_host_;
};

}  // namespace fabscope::rules
