// What lasts of a port's identity, by which a store knows it from one sweep to the next.
#pragma once

#include <compare>
#include <string>

#include "model/host.h"
#include "model/naming.h"

namespace fabscope::model {

/// Build one with `id_of`.
struct PortId {
  /// The key of the node as a whole, which is its port 0.
  [[nodiscard]] PortId node() const { return {guid, 0, node_name}; }
  /// Its name, or else its number.
  [[nodiscard]] std::string port_text() const {
    return port_name.empty() ? std::to_string(number) : port_name;
  }
  std::strong_ordering operator<=>(const PortId& other) const;
  bool operator==(const PortId& other) const { return std::is_eq(*this <=> other); }

  Guid guid;  ///< the node's
  /// No part of the key if the port has a name: the number is then made up, and may change.
  unsigned number = 0;
  /// Empty if the GUID tells the node from all others. A host's adapter has the host's name and its own.
  std::string node_name;
  /// "Ethernet1/1". Empty for a port that is known by its number.
  std::string port_name;
};

/// Stands for all the ports of a host, or of a fabric.
inline const PortId kEveryPort;

/// A port that has neither a number nor a name, as in topology.conf, is named for its peer: "to node7".
PortId id_of(const Fabric& fabric, PortRef port);
PortId id_of(const Host& host, const HostAdapter& adapter, unsigned port);

/// The key of a finding's port. A `NamedPort` does not show whether the adapters of a host share a GUID; if
/// they may, try `id_by_name` too. A port with neither a number nor a name gives the key of its node.
PortId id_of(const NamedPort& port);
/// The key that a port of a host has if its adapter's GUID is missing or shared.
PortId id_by_name(const NamedPort& port);

}  // namespace fabscope::model
