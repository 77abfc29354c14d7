// Which column of a cabling plan holds what.
#pragma once

#include <optional>

#include "topology/plan/plan.h"

namespace fabscope::importers {

using topology::DeviceRole;

struct PlanHeader {
  /// The columns of one end of the cable.
  struct End {
    std::size_t node = 0;
    std::optional<std::size_t> adapter;
    std::optional<std::size_t> port;
    std::optional<std::size_t> stated_role;
    DeviceRole role = DeviceRole::unknown;
  };

  struct Cable {
    std::array<End, 2> ends;
    std::optional<std::size_t> rate;
    std::optional<std::size_t> width;
  };

  /// Whether a cable's node, adapter or port is read from that column.
  [[nodiscard]] bool is_of_an_end(std::size_t column) const;

  char separator = ',';
  std::vector<std::string> headings;  ///< in lower case
  /// Of each row: one, or one for each rail of a host. None if there is an `ambiguity`.
  std::vector<Cable> cables;
  /// The heading of the speeds has a unit such as "GB/s".
  bool has_rates_in_bytes = false;
  /// It has numbers in the names of its columns, as a row of data has too: "Node 1,Port 1,Node 2,Port 2".
  bool is_numbered = false;
  /// If it is not empty, it says why the columns cannot be told.
  std::string ambiguity;
};

/// Nothing unless `row` names columns for two nodes and their ports.
std::optional<PlanHeader> plan_header(std::string_view row);

/// What `row` lacks, if it is nearly a header: "the second node". Otherwise empty.
std::string_view missing_plan_column(std::string_view row);

}  // namespace fabscope::importers
