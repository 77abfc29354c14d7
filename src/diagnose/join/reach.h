// The cables that traffic between some ports can cross.
#pragma once

#include <set>
#include <span>

#include "evidence/fabric.h"
#include "evidence/history.h"

namespace fabscope::diagnose {

struct Reach {
  /// Both ends of each cable.
  std::set<evidence::PortRef> ports;
  /// They are the routes of the forwarding tables. Otherwise they are all the shortest paths.
  bool is_exact = false;
};

/// From each of `from` to each of `to`, and back. The time grows with the destinations times the switches.
Reach reach_between(const evidence::Fabric& fabric, std::span<const evidence::PortRef> from,
                    std::span<const evidence::PortRef> to);

/// How a port is known across a fabric, its baseline and the findings about them. A node of a cabling plan
/// has no GUID, and goes by its name.
using PortKey = std::tuple<Guid, std::string, unsigned>;

inline PortKey port_key_of(Guid guid, const std::string& name, unsigned number) {
  return {guid, guid ? "" : name, number};
}

std::set<PortKey> keys_of(const evidence::Fabric& fabric, const std::set<evidence::PortRef>& ports);

}  // namespace fabscope::diagnose
