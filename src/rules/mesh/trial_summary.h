// What the trials of one culprit have in common.
#pragma once

#include "model/finding.h"
#include "rules/mesh/localise.h"

namespace fabscope::rules {

class TrialSummary {
 public:
  /// At least one of the trials must be bad.
  TrialSummary(const Survey& survey, std::span<const Trial> all, bool of_speed);

  /// Whether the good trials are no more than a fault that is always there would let through.
  [[nodiscard]] bool is_steady() const;
  /// Whether it was slow only beside other traffic.
  [[nodiscard]] bool passes_alone() const;
  /// Whether the smallest message was slow too, in most of the bad trials.
  [[nodiscard]] bool delays_small_messages() const;
  /// How many, and then the worst pairs.
  [[nodiscard]] std::vector<model::Observation> observations() const;

  [[nodiscard]] std::set<const model::Mesh*> meshes() const;

  /// Slowness is `slow_link`, wherever it is.
  model::Kind kind = model::Kind::slow_link;
  /// Ends a sentence about the culprit: "loses 1.2% of the packets".
  std::string effect;
  /// Nothing if none of the bad results has a time.
  std::optional<Time> since;
  std::uint64_t trials = 0, bad = 0;
  std::uint64_t alone = 0, bad_alone = 0;

 private:
  struct Case {
    const Visit* visit;
    const Sample* sample;
    double badness;
    bool is_smallest;  ///< of the messages of its visit
  };

  void add_cases(const Trial& trial, bool of_speed);
  void judge_speed();
  void judge_delivery();
  [[nodiscard]] std::string how_runs_fail() const;
  [[nodiscard]] model::Observation observe(const Case& each) const;

  const Survey& survey_;
  std::vector<Case> cases_;  ///< the bad samples, worst first
  std::uint64_t sent_ = 0, lost_ = 0;
};

}  // namespace fabscope::rules
