// What the files of one run say of a fabric, before it is joined.
#pragma once

#include "topology/plan/plan.h"

namespace fabscope::topology {

struct ForwardingTable {
  std::string source;
  Guid guid;
  std::vector<std::uint8_t> ports;  ///< by LID
  bool is_partial = false;
  /// Its file is meant to hold every LID of every switch, and has no line that ends it.
  bool is_of_whole_subnet = false;
};

struct Contents {
  std::vector<model::Fabric> fabrics;
  /// Views of ports without all their cables. They add to `fabrics`, and are the fabric if there is none.
  std::vector<model::Fabric> supplements;
  std::vector<ForwardingTable> tables;
  std::vector<std::pair<Guid, std::string>> names;
  std::vector<PlannedCable> plan;
  /// Of `tables` and of the fabrics' own.
  std::size_t table_bytes = 0;
  /// The hosts that other evidence names, which a plan then cannot take for switches.
  std::vector<std::string> known_hosts;
  /// The files that are known to lack part of their fabric.
  std::vector<std::string> partial_sources;
  /// The files that were found in a directory or an archive, so that their order means nothing.
  std::vector<std::string> found_sources;
};

}  // namespace fabscope::topology
