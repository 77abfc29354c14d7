// The lines of one run of iblinkinfo, and the fabric that they show.
#pragma once

#include "importers/fabric/link_line.h"

namespace fabscope::importers {

inline constexpr std::size_t kFewestSwitchPorts = 4;

/// The lines of one node.
struct LinkRecord {
  /// Nothing in the layout of --line, and in an excerpt.
  std::optional<model::NodeType> type;
  Guid guid;
  std::optional<std::string> description;
  /// By rising port number.
  std::vector<LinkLine> lines;
};

/// Most layouts name the far end of a link by its LID and description alone, so each line is paired with the
/// one that shows the same link from there. Tells `reading` if the records are only part of a fabric.
model::Fabric fabric_of(std::vector<LinkRecord> records, Reading& reading);

}  // namespace fabscope::importers
