// Every route between two adapter ports, in time that grows with the forwarding tables and not with the
// pairs.
#pragma once

#include <bitset>

#include "model/route.h"

namespace fabscope::topology {

/// A route is one sending port and one LID of a receiving port. Routes can be counted only where each has one
/// path, so this follows `ForwardingTables` alone.
class RouteCensus {
 public:
  /// What leaves by one port of a switch.
  struct Load {
    std::uint64_t routes = 0;
    std::uint32_t destinations = 0;
    /// The ports of the next switch by which those routes go on.
    std::bitset<256> feeds;
  };

  /// Where routes go wrong.
  struct Break {
    model::Route::End end = model::Route::End::no_entry;
    model::PortRef at;  ///< a switch, and the port that it sends to if it has one
    std::uint64_t routes = 0;
    std::uint64_t destinations = 0;
    /// One of those routes.
    model::PortRef to;
    Lid lid;
  };

  explicit RouteCensus(const model::Fabric& fabric);

  /// `port` is a switch's.
  [[nodiscard]] const Load& load(model::PortRef port) const {
    return loads_[first_channel_[port.node] + port.number];
  }

  std::uint64_t routes = 0;
  /// They reach a switch whose table is not known, or a port beyond which nothing answered.
  std::uint64_t unknown_routes = 0;
  std::vector<Break> breaks;
  /// Ports that the tables have forgotten altogether. They are not among `breaks`.
  std::vector<model::PortRef> unrouted;

 private:
  class Walker;

  std::vector<std::size_t> first_channel_;  ///< by node
  std::vector<Load> loads_;
};

}  // namespace fabscope::topology
