// Which node of the fabric each node of a baseline is.
#pragma once

#include "evidence/fabric.h"

namespace fabscope::topology {

/// By GUID. Failing that the device was replaced, and is known by its name, or else by where it is plugged
/// in.
class Matching {
 public:
  Matching(const evidence::Fabric& baseline, const evidence::Fabric& fabric);

  /// Nothing if the node is gone. The node may lack a port of that number.
  [[nodiscard]] std::optional<evidence::PortRef> now(evidence::PortRef was) const;
  /// The port of the baseline, if it had a cable.
  [[nodiscard]] std::optional<evidence::PortRef> was(evidence::PortRef now) const;
  [[nodiscard]] bool is_gone(evidence::NodeIndex was) const { return !nodes_[was]; }
  [[nodiscard]] bool is_new(evidence::NodeIndex now) const { return !taken_[now]; }

 private:
  void pair(evidence::NodeIndex was, evidence::NodeIndex now);
  void pair_by_guid(const evidence::Fabric& fabric);
  void pair_by_name(const evidence::Fabric& fabric);
  void pair_by_place(const evidence::Fabric& fabric);

  const evidence::Fabric& baseline_;
  std::vector<std::optional<evidence::NodeIndex>> nodes_;  ///< by node of the baseline
  std::vector<bool> taken_;                                ///< by node of the fabric
  /// A list of ports makes two nodes of an adapter with two ports, so a port's own GUID comes first.
  std::unordered_map<Guid, evidence::PortRef> by_port_guid_;
  std::vector<std::pair<evidence::PortRef, evidence::PortRef>> back_;  ///< now and then, sorted
};

}  // namespace fabscope::topology
