#include "cli/mesh/input.h"

#include "cli/input_files.h"
#include "mesh/results_file.h"

namespace fabscope::cli {

void read_mesh_results(const std::string& path, model::Evidence& evidence) {
  const std::string source = input_name(path);
  Result<Lines> lines = open_text(path);
  if (!lines) return evidence.problems.push_back({source, lines.error().message});
  if (auto mesh = mesh::read_results(source, std::move(*lines), evidence.problems))
    evidence.meshes.push_back(std::move(*mesh));
}

}  // namespace fabscope::cli
