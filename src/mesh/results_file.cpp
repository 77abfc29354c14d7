#include "mesh/results_file.h"

#include "base/text/moment.h"
#include "base/text/units.h"
#include "mesh/lines.h"
#include "topology/files/reading.h"

namespace fabscope::mesh {
namespace {

constexpr std::uint64_t kFileVersion = 1;
constexpr std::string_view kFileMark = "\"fabscope_mesh\"";

class ResultsReader {
 public:
  explicit ResultsReader(topology::Reading& reading) : reading_(reading) {}

  std::optional<model::Mesh> read() {
    while (const auto text = reading_.next()) {
      // A launcher's or a batch system's own lines may lie among ours.
      if (!text->starts_with('{')) continue;
      try {
        take(Json::parse(*text));
      } catch (const std::bad_alloc&) {
        throw;
      } catch (const std::exception& error) {
        const std::string why = fmt::format("is damaged: {:.160}", error.what());
        has_head_ ? reading_.reject(why) : reading_.give_up(why);
      }
    }
    return has_head_ ? std::optional(std::move(mesh_)) : std::nullopt;
  }

 private:
  void take(const Json& line) {
    if (line.contains("fabscope_mesh")) return take_head(line);
    if (!has_head_) return reading_.give_up("comes before the line with \"fabscope_mesh\"");
    if (line.contains("from")) return take_result(result_from(line, mesh_.started));
    if (line.contains("rank")) return take_rank(line);
    if (line.contains("stopped")) return take_stopped(count_at(line, "stopped"));
    if (line.contains("end")) mesh_.is_complete = true;
  }

  void take_head(const Json& line) {
    if (has_head_) return reading_.give_up("starts another mesh; give each in a file of its own");
    if (const std::uint64_t version = count_at(line, "fabscope_mesh"); version != kFileVersion)
      return reading_.give_up(
          fmt::format("is of version {}; this fabscope reads version {}", version, kFileVersion));
    const Result<Time> started = parse_moment(text_at(line, "started"), {});
    if (!started) throw std::invalid_argument(started.error().message);
    mesh_ = {reading_.source(), *started, text_at(line, "pattern"), line.value("modelled", false), false};
    mesh_.planned_rounds = static_cast<std::uint32_t>(count_at(line, "planned_rounds"));
    const Json& probes = line.at("probes");
    if (probes.size() > kMaxProbes) throw std::invalid_argument("more than 256 probes");
    for (const Json& probe : probes)
      mesh_.probes.push_back(
          {text_at(probe, "test"), static_cast<std::uint32_t>(count_at(probe, "message_bytes"))});
    has_head_ = true;
  }

  void take_rank(const Json& line) {
    const std::uint64_t index = count_at(line, "rank", kMaxRanks - 1);
    model::MeshRank rank = rank_from(line);
    if (!places_.try_emplace(index, static_cast<std::uint32_t>(mesh_.ranks.size())).second)
      return reading_.reject("another rank has this number");
    mesh_.ranks.push_back(std::move(rank));
  }

  void take_stopped(std::uint64_t rank) {
    const auto place = places_.find(rank);
    if (place == places_.end()) return reading_.reject("the file has named no such rank");
    mesh_.stopped_ranks.push_back(place->second);
  }

  void take_result(model::PairResult result) {
    const auto from = places_.find(result.from);
    const auto to = places_.find(result.to);
    if (from == places_.end() || to == places_.end() || from == to || result.probe >= mesh_.probes.size())
      return reading_.reject("a result needs two ranks and a probe that the file has named");
    if (mesh_.results.size() == kMaxResults)
      return reading_.give_up(fmt::format("more than {} results", grouped(kMaxResults)));
    result.from = from->second;
    result.to = to->second;
    mesh_.results.push_back(std::move(result));
  }

  topology::Reading& reading_;
  model::Mesh mesh_;
  bool has_head_ = false;
  /// Of each rank's number in `mesh_.ranks`, which differ once a rank's line is lost.
  std::unordered_map<std::uint64_t, std::uint32_t> places_;
};

bool starts_as_json_output(std::string_view start) { return start.starts_with(R"({"schema":1,"pattern":)"); }

}  // namespace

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

bool starts_as_results(std::string_view start) {
  const bool is_text = start.find('\0') == std::string_view::npos;
  return is_text && (start.find(kFileMark) != std::string_view::npos || starts_as_json_output(start));
}

std::optional<model::Mesh> read_results(const std::string& source, Lines lines,
                                        std::vector<model::Problem>& problems) {
  constexpr std::size_t kEnoughToTell = 64;
  if (starts_as_json_output(lines.preview(kEnoughToTell))) {
    problems.push_back(
        {source, "is what 'mesh --json' prints; check reads the file that 'mesh --save' writes"});
    return std::nullopt;
  }
  topology::Reading reading(source, std::move(lines));
  std::optional<model::Mesh> mesh = ResultsReader(reading).read();
  const std::size_t known = problems.size();
  reading.report_to(problems);
  if (!mesh && problems.size() == known) problems.push_back({source, "holds no mesh results"});
  return mesh;
}

}  // namespace fabscope::mesh
