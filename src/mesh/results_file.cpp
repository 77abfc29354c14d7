#include "mesh/results_file.h"

#include "base/time.h"
#include "mesh/lines.h"

namespace fabscope::mesh {
std::string file_head(const model::Mesh& mesh) {
  JsonWriter json;
  json.begin_object().member("fabscope_mesh", kFileVersion);
  json.member("modelled", mesh.is_modelled).member("pattern", mesh.pattern);
  if (mesh.planned_rounds != 0) json.member("planned_rounds", mesh.planned_rounds);
  json.key("probes").array(mesh.probes, [](JsonWriter& out, const model::MeshProbe& probe) {
    out.begin_object().member("message_bytes", probe.message_bytes).member("test", probe.test).end_object();
  });
  json.member("started", rfc3339(mesh.started)).end_object().end_document();
  for (std::uint32_t index = 0; index < mesh.ranks.size(); ++index)
    write_rank_members(json.begin_object(), mesh.ranks[index], index).end_object().end_document();
  return json.text();
}

std::string file_results(std::span<const model::PairResult> results, Time started) {
  std::string text;
  for (const model::PairResult& result : results) text += line_of(result, started);
  return text;
}

std::string file_stopped_ranks(const model::Mesh& mesh) {
  JsonWriter json;
  for (const std::uint32_t rank : mesh.stopped_ranks)
    json.begin_object().member("stopped", rank).end_object().end_document();
  return json.text();
}

bool starts_as_json_output(std::string_view start) { return start.starts_with(R"({"schema":1,"pattern":)"); }

bool starts_as_results(std::string_view start) {
  const bool is_text = start.find('\0') == std::string_view::npos;
  return is_text && (start.find(kFileMark) != std::string_view::npos || starts_as_json_output(start));
}

}  // namespace fabscope::mesh
