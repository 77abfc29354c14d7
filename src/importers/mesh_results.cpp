#include "importers/mesh_results.h"

#include <algorithm>
#include <unordered_map>

#include "base/text/moment.h"
#include "base/text/units.h"
#include "importers/imported.h"
#include "importers/table.h"
#include "input/lines.h"
#include "mesh/lines.h"
#include "mesh/results_file.h"
#include "topology/reading.h"

namespace fabscope::importers {
namespace {

class ResultsReader {
 public:
  explicit ResultsReader(topology::Reading& reading) : reading_(reading) {}

  std::optional<model::Mesh> read() {
    while (const auto text = reading_.next()) {
      // A launcher's or a batch system's own lines may lie among ours.
      if (!text->starts_with('{')) continue;
      try {
        take(mesh::Json::parse(*text));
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
  void take(const mesh::Json& line) {
    if (line.contains("fabscope_mesh")) return take_head(line);
    if (!has_head_) return reading_.give_up("comes before the line with \"fabscope_mesh\"");
    if (line.contains("from")) return take_result(mesh::result_from(line, mesh_.started));
    if (line.contains("rank")) return take_rank(line);
    if (line.contains("stopped")) return take_stopped(mesh::count_at(line, "stopped"));
    if (line.contains("end")) mesh_.is_complete = true;
  }

  void take_head(const mesh::Json& line) {
    if (has_head_) return reading_.give_up("starts another mesh; give each in a file of its own");
    if (const std::uint64_t version = mesh::count_at(line, "fabscope_mesh"); version != mesh::kFileVersion)
      return reading_.give_up(
          fmt::format("is of version {}; this fabscope reads version {}", version, mesh::kFileVersion));
    const Result<Time> started = parse_moment(mesh::text_at(line, "started"), {});
    if (!started) throw std::invalid_argument(started.error().message);
    mesh_ = {reading_.source(), *started, mesh::text_at(line, "pattern"), line.value("modelled", false),
             false};
    mesh_.planned_rounds = static_cast<std::uint32_t>(mesh::count_at(line, "planned_rounds"));
    const mesh::Json& probes = line.at("probes");
    if (probes.size() > mesh::kMaxProbes) throw std::invalid_argument("more than 256 probes");
    for (const mesh::Json& probe : probes)
      mesh_.probes.push_back(
          {mesh::text_at(probe, "test"), static_cast<std::uint32_t>(mesh::count_at(probe, "message_bytes"))});
    has_head_ = true;
  }

  void take_rank(const mesh::Json& line) {
    const std::uint64_t index = mesh::count_at(line, "rank", mesh::kMaxRanks - 1);
    model::MeshRank rank = mesh::rank_from(line);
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
    if (mesh_.results.size() == mesh::kMaxResults)
      return reading_.give_up(fmt::format("more than {} results", grouped(mesh::kMaxResults)));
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

/// A launcher's or a batch system's own lines may come first, in any number.
Match sniff_mesh_results(const Prefix& prefix) {
  constexpr std::ptrdiff_t kHeadAndTwoRanks = 3;
  const auto is_object = [](const std::string& line) { return line.starts_with('{'); };
  const auto head = std::ranges::find_if(prefix.lines, [&](const std::string& line) {
    return line.find(mesh::kFileMark) != std::string::npos && (prefix.is_named || is_object(line));
  });
  if (prefix.is_named && mesh::starts_as_json_output(prefix.bytes)) return 1;
  if (head == prefix.lines.end()) return std::nullopt;
  const bool is_sure = prefix.is_named || head == prefix.lines.begin() ||
                       std::count_if(head, prefix.lines.end(), is_object) >= kHeadAndTwoRanks;
  return is_sure ? Match(static_cast<std::size_t>(head - prefix.lines.begin()) + 1) : std::nullopt;
}

void import_mesh_results(input::Member& member, Sink& sink) {
  auto mesh = read_mesh_results(member.origin.name, input::lines_of(std::move(member.stream)), sink.problems);
  if (mesh)
    sink.add([results = std::move(*mesh)](Imported& imported) mutable {
      imported.evidence.meshes.push_back(std::move(results));
    });
}

}  // namespace

const Importer kMeshResults{"mesh results", Kind::mesh, sniff_mesh_results, import_mesh_results};

std::optional<model::Mesh> read_mesh_results(const std::string& source, Lines lines,
                                             std::vector<model::Problem>& problems) {
  constexpr std::size_t kEnoughToTell = 64;
  if (mesh::starts_as_json_output(lines.preview(kEnoughToTell))) {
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

}  // namespace fabscope::importers
