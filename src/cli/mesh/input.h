// What `check` reads about a mesh.
#pragma once

#include "model/evidence.h"

namespace fabscope::cli {

/// Adds to `evidence.meshes`, or to its problems.
void read_mesh_results(const std::string& path, model::Evidence& evidence);

}  // namespace fabscope::cli
