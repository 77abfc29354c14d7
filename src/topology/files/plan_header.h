// Which column of a cabling plan holds what.
#pragma once

#include <optional>

#include "topology/plan/plan.h"

namespace fabscope::topology {

struct PlanHeader {
  /// The columns of one end of the cable.
  struct End {
    std::size_t node = 0;
    std::optional<std::size_t> adapter;
    std::optional<std::size_t> port;
    DeviceRole role = DeviceRole::unknown;
  };

  char separator = ',';
  std::vector<std::string> headings;  ///< in lower case
  std::array<End, 2> ends;
  std::optional<std::size_t> rate;
  std::optional<std::size_t> width;
  /// It has numbers in the names of its columns, as a row of data has too: "Node 1,Port 1,Node 2,Port 2".
  bool is_numbered = false;
  /// If it is not empty, several columns could be the same thing, and the rest means nothing.
  std::string ambiguity;
};

/// Nothing unless `row` names columns for two nodes and their ports.
std::optional<PlanHeader> plan_header(std::string_view row);

}  // namespace fabscope::topology
