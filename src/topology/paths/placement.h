// Where in a fabric the ranks of a mesh are plugged in.
#pragma once

#include <map>

#include "model/mesh.h"
#include "topology/directory.h"

namespace fabscope::topology {

/// The adapter port of a rank: by its GUID, else by its host and device, else by its host if that has one
/// cable. Nothing where that would be a guess.
std::optional<model::PortRef> port_of(const model::MeshRank& rank, const model::Fabric& fabric,
                                      const Directory& directory);

/// The cabled adapter ports of a host, by a name that like hosts have in common: "mlx5_0:1".
std::map<std::string, model::PortRef> ports_of_host(std::string_view host, const model::Fabric& fabric,
                                                    const Directory& directory);

}  // namespace fabscope::topology
