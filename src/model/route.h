// The way that packets take, and who shares a cable.
#pragma once

#include "model/fabric.h"

namespace fabscope::model {

struct Route {
  enum class End : std::uint8_t {
    arrived,
    no_lid,      ///< the destination has none
    no_table,    ///< of the last switch reached
    no_entry,    ///< for the destination, in that table
    dead_port,   ///< the entry names a port with no cable
    unexplored,  ///< the entry names a port whose neighbour did not answer
    wrong_node,  ///< the last cable leads to another adapter
    loop,
  };

  PortRef from;
  PortRef to;
  /// The port by which the packet leaves each node. Every one has a cable.
  std::vector<PortRef> exits;
  End end = End::arrived;
  /// Where the tables are unknown or routing is adaptive: for each hop of the shortest paths, its possible
  /// exits.
  std::vector<std::vector<PortRef>> possible_hops;
};

/// Each end is a host's name, or the GUID of an adapter whose host is not known.
struct HostPair {
  std::string_view from;
  std::string_view to;
};

/// What went wrong, as the end of a sentence about the last node reached. Empty for a route that arrived.
constexpr std::string_view explanation_of(Route::End end) {
  constexpr std::array<std::string_view, 8> kWords{
      "",
      "cannot address a port that has no LID",
      "has no known forwarding table",
      "has no route to the destination",
      "sends to a port that has no cable",
      "sends to a port whose neighbour did not answer",
      "is not the destination",
      "sends the packet round a loop",
  };
  return kWords.at(static_cast<std::size_t>(end));
}

constexpr std::string_view name_of(Route::End end) {
  constexpr std::array<std::string_view, 8> kNames{"arrived",   "no-lid",     "no-table",   "no-entry",
                                                   "dead-port", "unexplored", "wrong-node", "loop"};
  return kNames.at(static_cast<std::size_t>(end));
}

}  // namespace fabscope::model
