// Puts culprits into words.
#pragma once

#include "diagnose/mesh/rails.h"
#include "diagnose/mesh/symptoms.h"
#include "topology/routes.h"

namespace fabscope::diagnose {

class MeshFindingBuilder {
 public:
  explicit MeshFindingBuilder(const Survey& survey);

  [[nodiscard]] model::Finding of_culprit(const Culprit& culprit, const Symptoms& symptoms) const;
  /// For bad results that no place accounts for. `hint` names the hosts that they gather round, if any.
  [[nodiscard]] model::Finding of_nobody(const Symptoms& symptoms, const std::string& hint) const;
  /// For a rank that found its own port unusable.
  [[nodiscard]] model::Finding of_port(std::uint32_t rank, const model::Mesh& mesh) const;
  /// These two name no host as a culprit. The `ranks` are of one rail, and each found its own port unusable.
  [[nodiscard]] model::Finding of_common_fault(const CommonFault& fault, const Rails& rails,
                                               bool of_speed) const;
  [[nodiscard]] model::Finding of_ports(std::span<const std::uint32_t> ranks, const Rails& rails,
                                        const model::Mesh& mesh) const;

  /// "node7 mlx5_0:1", "the link leaf1[5] <-> spine1[1]", "the switch leaf1"
  [[nodiscard]] std::string name(const Place& place) const;

 private:
  [[nodiscard]] const model::MeshRank* owner(std::uint32_t link) const;
  /// The host that every place is on, or null.
  [[nodiscard]] const model::MeshRank* sole_host(std::span<const Place> places) const;
  [[nodiscard]] std::string key(const Place& place) const;
  void add_cables(model::Finding& finding, std::span<const Place> places) const;
  [[nodiscard]] std::string how_to_narrow(const Culprit& culprit) const;

  const Survey& survey_;
  std::optional<topology::HostPairs> pairs_;
};

}  // namespace fabscope::diagnose
