#include "cli/mesh/input.h"

#include "mesh/results_file.h"

namespace fabscope::cli {

bool starts_as_mesh_results(std::string_view start) { return mesh::starts_as_results(start); }

void read_mesh_results(const std::string& path, evidence::Evidence& evidence) {
  const std::string source = input_name(path);
  Result<File> file = File::open(path);
  if (!file) return evidence.problems.push_back({source, file.error().message});
  if (auto mesh = mesh::read_results(source, Lines(std::move(*file)), evidence.problems))
    evidence.meshes.push_back(std::move(*mesh));
}

}  // namespace fabscope::cli
