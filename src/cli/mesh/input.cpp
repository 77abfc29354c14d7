#include "cli/mesh/input.h"

namespace fabscope::cli {

bool starts_as_mesh_results(std::string_view /*start*/) { return false; }

void read_mesh_results(const std::string& /*path*/, evidence::Evidence& /*evidence*/) {}

}  // namespace fabscope::cli
