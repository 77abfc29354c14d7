// Paths that are wanted only for the fabric that they describe.
#pragma once

#include "importers/imported.h"

namespace fabscope::importers {

/// Makes the plans that were found in directories and archives the topology, if there is no other and the
/// evidence has a use for one. Gives a note for each that is left out.
std::vector<model::Problem> use_found_plans(Imported& imported);

enum class Purpose : std::uint8_t {
  topology,
  /// A store that was only found then counts only if there is nothing else.
  baseline,
};

/// Adds to `contents`. Of a store, the last sweep counts. Gives the files on this machine that were read.
/// With `hosts`, those are read too, and may be all that there is.
std::vector<std::string> read_topologies(std::span<const std::string> paths, topology::Contents& contents,
                                         std::vector<model::Problem>& problems,
                                         Purpose purpose = Purpose::topology,
                                         std::vector<model::Host>* hosts = nullptr);

/// For `--node-name-map`, which takes nothing else. A bad line is a problem, and a file with no entry an
/// error.
Result<> read_name_maps(std::span<const std::string> paths, topology::Contents& contents,
                        std::vector<model::Problem>& problems);

/// A name map that the user named as a path is a problem if there is no topology for it to name.
void note_lone_name_map(Imported& imported);

}  // namespace fabscope::importers
