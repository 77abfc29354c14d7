// What nodes, ports and cables are called.
#pragma once

#include "model/fabric.h"

namespace fabscope::model {

/// "node7" from "node7 mlx5_0". Nothing for what an adapter says before its host has named it.
std::optional<std::string> host_in(std::string_view description);

/// "leaf7" from "MF0;leaf7:MQM8700/U1", and "big/L16/U2" for one chip of a director. Anything else as it is.
std::string switch_name_in(std::string_view description);

bool is_aggregation_node(const Node& node);

/// Tells aggregation nodes from adapters, and gives each node its `name` and `host`.
void name_nodes(Fabric& fabric);

/// A port as a report shows it, complete without its fabric.
struct NamedPort {
  /// "leaf7[23]", "leaf7[35] (marked 18/1)" or "leaf7[Ethernet1/7]"; "leaf7" for a switch itself; "?" for an
  /// end that nothing is known of.
  [[nodiscard]] std::string text() const;

  std::string name;
  std::string description;
  Guid guid;  ///< the node's
  std::optional<unsigned> number;
  std::optional<std::string> host;
  std::string label;
  Lid lid;
  bool is_adapter = false;
  /// The number only tells it from the other ports of its node, and people know it by its `label`.
  bool has_made_up_number = false;
};

struct Cable {
  /// "leaf7[23] <-> spine5[7]"
  [[nodiscard]] std::string text() const { return ends[0].text() + " <-> " + ends[1].text(); }

  std::array<NamedPort, 2> ends;
  LinkRate rate;
  std::shared_ptr<const CableIdentity> identity;
};

NamedPort named_port(const Fabric& fabric, PortRef port);

/// The cable in `port`, with its first end first.
Cable cable_at(const Fabric& fabric, PortRef port);

}  // namespace fabscope::model
