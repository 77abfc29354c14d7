// What `check` reads about a mesh.
#pragma once

#include "evidence/evidence.h"

namespace fabscope::cli {

/// `start` is the first 512 bytes of a file.
bool starts_as_mesh_results(std::string_view start);

/// Adds to `evidence.meshes`, or to its problems.
void read_mesh_results(const std::string& path, evidence::Evidence& evidence);

}  // namespace fabscope::cli
