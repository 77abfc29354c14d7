#include "mesh/results_file.h"

#include "base/time.h"
#include "mesh/lines.h"

namespace fabscope::mesh {
std::string file_head(const model::Mesh& mesh) {
  Json head{{"fabscope_mesh", kFileVersion},
            {"started", rfc3339(mesh.started)},
            {"pattern", mesh.pattern},
            {"modelled", mesh.is_modelled},
            {"probes", Json::array()}};
  for (const model::MeshProbe& probe : mesh.probes)
    head["probes"].push_back({{"test", probe.test}, {"message_bytes", probe.message_bytes}});
  if (mesh.planned_rounds != 0) head["planned_rounds"] = mesh.planned_rounds;
  std::string text = line_of(head);
  for (std::uint32_t index = 0; index < mesh.ranks.size(); ++index)
    text += line_of(to_json(mesh.ranks[index], index));
  return text;
}

std::string file_results(std::span<const model::PairResult> results, Time started) {
  std::string text;
  for (const model::PairResult& result : results) text += line_of(result, started);
  return text;
}

std::string file_stopped_ranks(const model::Mesh& mesh) {
  std::string text;
  for (const std::uint32_t rank : mesh.stopped_ranks) text += line_of({{"stopped", rank}});
  return text;
}

bool starts_as_json_output(std::string_view start) { return start.starts_with(R"({"schema":1,"pattern":)"); }

bool starts_as_results(std::string_view start) {
  const bool is_text = start.find('\0') == std::string_view::npos;
  return is_text && (start.find(kFileMark) != std::string_view::npos || starts_as_json_output(start));
}

}  // namespace fabscope::mesh
