// Puts culprits into words.
#pragma once

#include "rules/mesh/rails.h"
#include "rules/mesh/trial_summary.h"
#include "rules/symptom.h"
#include "topology/routes.h"

namespace fabscope::rules {

class MeshFindingBuilder {
 public:
  explicit MeshFindingBuilder(const Survey& survey);

  [[nodiscard]] Symptom of_culprit(const Culprit& culprit, const TrialSummary& symptoms) const;
  /// For bad results that no place accounts for. `hint` names the hosts that they gather round, if any.
  [[nodiscard]] Symptom of_nobody(const TrialSummary& symptoms, const std::string& hint) const;
  /// For a rank that found its own port unusable.
  [[nodiscard]] Symptom of_port(std::uint32_t rank, const model::Mesh& mesh) const;
  /// It names no host as a culprit.
  [[nodiscard]] Symptom of_common_fault(const CommonFault& fault, const Rails& rails, bool of_speed) const;
  /// "node7 mlx5_0:1", "the link leaf1[5] <-> spine1[1]", "the switch leaf1"
  [[nodiscard]] std::string name(const Place& place) const;

 private:
  [[nodiscard]] const model::MeshRank* owner(std::uint32_t link) const;
  /// The host that every place is on, or null.
  [[nodiscard]] const model::MeshRank* sole_host(std::span<const Place> places) const;
  [[nodiscard]] std::string key(const Place& place) const;
  void add_cables(Symptom& symptom, std::span<const Place> places) const;
  [[nodiscard]] std::string how_to_narrow(const Culprit& culprit) const;

  const Survey& survey_;
  std::optional<topology::HostPairs> pairs_;
};

/// A name as a part of an id.
std::string as_id(std::string text);
/// For an id: "rail/mlx5_3:1", or "mesh".
std::string rail_key(const Rails& rails, std::optional<std::uint32_t> rail);

/// Many ports of one rail that are down are one finding, which names no host as a culprit.
void group_with_rail(Symptom& port_down, const Rails& rails, std::uint32_t rail);

}  // namespace fabscope::rules
