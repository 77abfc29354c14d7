#include "fuzz/mesh_targets.h"

#include "base/text/host_list.h"
#include "fuzz/promise.h"
#include "importers/mesh_results.h"
#include "input/memory_source.h"
#include "mesh/conductor.h"
#include "mesh/results_file.h"
#include "page/page.h"
#include "report/json.h"
#include "report/mesh/mesh.h"
#include "report/text.h"
#include "rules/mesh/retests.h"
#include "support/importing.h"
#include "topology/load.h"
#include "verdict/diagnose.h"

namespace fabscope::fuzz {
namespace {

std::string as_results_file(const model::Mesh& mesh) {
  return mesh::file_head(mesh) + mesh::file_results(mesh.results, mesh.started);
}

void plan_more_tests(const model::Mesh& mesh, const model::Fabric* fabric) {
  const topology::Paths paths(fabric, mesh.ranks);
  mesh::Schedule schedule = mesh::plan_rounds(mesh, paths, {.pattern = "cover"}).value_or(mesh::Schedule());
  schedule.push_back(rules::pairs_to_retest(mesh, fabric, {}));
  for (const mesh::Round& round : schedule) {
    for (const auto& [one, other] : round)
      promise(one < other && other < mesh.ranks.size(), "a pair is of two ranks");
  }
}

void add_topology(std::string_view text, model::Evidence& evidence) {
  topology::Contents contents;
  std::vector<model::Problem> problems;
  test::read_fabric_text("topology", text, contents, problems);
  evidence.fabric = join(std::move(contents), evidence.problems);
}

void report_on_mesh(const model::Evidence& evidence, const model::Verdict& verdict) {
  stays_text(report::verdict_text(verdict, {}));
  report::write_verdict_json(verdict, stays_text);
  stays_text(page::render({evidence, verdict, {}, {}, "1"}));
}

}  // namespace

void mesh_results(Bytes input) {
  const std::string_view text = as_text(input);
  const std::size_t split = std::min(text.find('\f'), text.size());
  model::Evidence evidence;
  const auto mesh = importers::read_mesh_results("file", Lines(text.substr(0, split)), evidence.problems);
  promise(mesh || !evidence.problems.empty(), "a file that is refused has a problem");

  add_topology(text.substr(std::min(split + 1, text.size())), evidence);
  if (!mesh) return;

  const std::string written = as_results_file(*mesh);
  std::vector<model::Problem> problems;
  const auto again = importers::read_mesh_results("file", Lines(written), problems);
  promise(again && problems.empty() && as_results_file(*again) == written, "results read back as themselves");

  evidence.meshes = {*mesh};
  const model::Verdict verdict = verdict::diagnose(evidence);
  promise(mesh->is_complete || verdict.status != model::Status::ok, "half a mesh is never ok");
  stays_text(report::mesh_text(*mesh, {}));
  report_on_mesh(evidence, verdict);
  plan_more_tests(*mesh, evidence.fabric ? &*evidence.fabric : nullptr);
}

void nccl_tests(Bytes input) {
  const std::string_view text = as_text(input);
  const std::size_t split = std::min(text.find('\f'), text.size());
  model::Evidence evidence =
      importers::import_stream("log", std::make_unique<input::MemorySource>(input.first(split)),
                               {{importers::Kind::mesh}})
          .evidence;
  promise(!evidence.meshes.empty() || !evidence.problems.empty(), "a log that is refused has a problem");
  if (split < text.size()) add_topology(text.substr(split + 1), evidence);
  if (evidence.meshes.empty() || !evidence.meshes.front().is_from_logs()) return;

  const model::Verdict verdict = verdict::diagnose(evidence);
  for (const model::CollectiveRun& run : evidence.meshes.front().runs) {
    const bool is_measured = run.outcome == model::PairResult::Outcome::measured;
    promise(is_measured == run.bus_bytes_per_second.has_value(), "only a run that went well has a rate");
    promise(is_measured || verdict.status != model::Status::ok, "a run that went wrong is never ok");
  }
  promise(evidence.meshes.front().missing_runs.empty() || verdict.status != model::Status::ok,
          "a run that is missing is never ok");
  for (const model::Finding& finding : verdict.findings)
    promise(finding.origin != model::Origin::mesh || !finding.first_seen, "a log has no time");
  report_on_mesh(evidence, verdict);
}

void host_lists(Bytes input) {
  const auto names = expand_host_list(as_text(input));
  if (!names) return promise(!names.error().message.empty(), "an error has a message");
  promise(!names->empty() && names->size() <= kMaxListedHosts, "a list is within its limit");
  for (const std::string& name : *names) {
    promise(
        !name.empty() && name.size() <= kLongestHostName && name.find_first_of("[], ") == std::string::npos,
        "a name is one whole name");
  }
}

}  // namespace fabscope::fuzz
