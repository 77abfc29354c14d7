#include "store/format/port_index.h"

namespace fabscope::store {

PortIndex::PortIndex(const model::Fabric& fabric) : fabric_(fabric) {
  for (model::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (model::PortRef port{node, 0}; !fabric.nodes[node].guid && fabric.has(port); ++port.number) add(port);
  }
}

void PortIndex::add(model::PortRef port) {
  const model::PortId id = id_of(fabric_, port);
  if (!id.guid) by_name_.emplace(port.number == 0 ? id.node() : id, port);
}

std::optional<model::NodeIndex> PortIndex::node(const model::PortId& id) const {
  const std::optional<model::PortRef> own = port(id.node());
  return own ? std::optional(own->node) : std::nullopt;
}

std::optional<model::PortRef> PortIndex::port(const model::PortId& id) const {
  if (!id.guid) {
    const auto found = by_name_.find(id);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }
  const std::optional<model::NodeIndex> owner = fabric_.find(id.guid);
  if (!owner || !fabric_.has({*owner, id.number})) return std::nullopt;
  return model::PortRef{*owner, id.number};
}

std::optional<model::PortRef> PortIndex::cable(const model::PortId& one, const model::PortId& other) const {
  const std::optional<model::PortRef> near = port(one);
  const std::optional<model::PortRef> far = near ? fabric_[*near].peer : std::nullopt;
  return far && id_of(fabric_, *far) == other ? near : std::nullopt;
}

}  // namespace fabscope::store
