// The file that `mesh --save` writes. docs/mesh.md gives the format.
#pragma once

#include "base/text_file.h"
#include "model/mesh.h"
#include "model/problem.h"

namespace fabscope::importers {

/// A line that cannot be read is a problem, and costs only itself. Nothing if the head is not usable.
std::optional<model::Mesh> read_mesh_results(const std::string& source, Lines lines,
                                             std::vector<model::Problem>& problems);

}  // namespace fabscope::importers
