// Finds the nodes and ports of a fabric by the keys under which a store knows them.
#pragma once

#include <map>

#include "model/port_id.h"

namespace fabscope::store {

class PortIndex {
 public:
  /// Borrows the fabric. If several nodes or ports have one key, the first is found.
  explicit PortIndex(const model::Fabric& fabric);

  /// For a port, or a node's port 0, that the fabric has gained since.
  void add(model::PortRef port);

  [[nodiscard]] std::optional<model::NodeIndex> node(const model::PortId& id) const;
  [[nodiscard]] std::optional<model::PortRef> port(const model::PortId& id) const;
  /// The port `one`, if it has a cable to `other`.
  [[nodiscard]] std::optional<model::PortRef> cable(const model::PortId& one,
                                                    const model::PortId& other) const;

 private:
  const model::Fabric& fabric_;
  /// Only of the nodes that have no GUID.
  std::map<model::PortId, model::PortRef> by_name_;
};

}  // namespace fabscope::store
