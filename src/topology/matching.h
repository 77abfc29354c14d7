// Which node of the fabric each node of a baseline is.
#pragma once

#include "model/fabric.h"

namespace fabscope::topology {

/// By GUID. Failing that the device was replaced, and is known by its name, or else by where it is plugged
/// in.
class Matching {
 public:
  Matching(const model::Fabric& baseline, const model::Fabric& fabric);

  /// Nothing if the node is gone. The node may lack a port of that number.
  [[nodiscard]] std::optional<model::PortRef> now(model::PortRef was) const;
  /// The port of the baseline, if it had a cable.
  [[nodiscard]] std::optional<model::PortRef> was(model::PortRef now) const;
  [[nodiscard]] bool is_gone(model::NodeIndex was) const { return !nodes_[was]; }
  [[nodiscard]] bool is_new(model::NodeIndex now) const { return !taken_[now]; }
  /// Nothing but where it is plugged in says that the node is the one that the baseline means.
  [[nodiscard]] bool is_known_only_by_place(model::NodeIndex was) const { return by_place_[was]; }

 private:
  void pair(model::NodeIndex was, model::NodeIndex now);
  void pair_by_guid(const model::Fabric& fabric);
  void pair_by_name(const model::Fabric& fabric, std::string (*spelling)(std::string_view));
  void pair_by_place(const model::Fabric& fabric);

  const model::Fabric& baseline_;
  std::vector<std::optional<model::NodeIndex>> nodes_;  ///< by node of the baseline
  std::vector<bool> taken_;                             ///< by node of the fabric
  std::vector<bool> by_place_;                          ///< by node of the baseline
  /// A list of ports makes two nodes of an adapter with two ports, so a port's own GUID comes first.
  std::unordered_map<Guid, model::PortRef> by_port_guid_;
  std::vector<std::pair<model::PortRef, model::PortRef>> back_;  ///< now and then, sorted
};

/// For a fabric of which only part was seen: takes out of the baseline the cables of which it shows nothing,
/// so that they are not blamed as missing. Gives how many.
std::size_t drop_unseen_cables(model::Fabric& baseline, const model::Fabric& fabric);

}  // namespace fabscope::topology
