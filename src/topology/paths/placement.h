// Where in a fabric the ranks of a mesh are plugged in.
#pragma once

#include "evidence/mesh.h"
#include "topology/directory.h"

namespace fabscope::topology {

/// The adapter port of a rank: by its GUID, else by its host and device, else by its host if that has one
/// cable. Nothing where that would be a guess.
std::optional<evidence::PortRef> port_of(const evidence::MeshRank& rank, const evidence::Fabric& fabric,
                                         const Directory& directory);

}  // namespace fabscope::topology
