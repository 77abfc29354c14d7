// The cables that traffic between some ports can cross.
#pragma once

#include <set>
#include <span>

#include "model/fabric.h"

namespace fabscope::topology {

struct Reach {
  /// Both ends of each cable.
  std::set<model::PortRef> ports;
  /// They are the routes of the forwarding tables. Otherwise they are all the shortest paths.
  bool is_exact = false;
};

/// From each of `from` to each of `to`. The time grows with the destinations times the switches.
/// `was_rerouted` says that the tables were others at the time.
Reach reach_between(const model::Fabric& fabric, std::span<const model::PortRef> from,
                    std::span<const model::PortRef> to, bool was_rerouted);

}  // namespace fabscope::topology
