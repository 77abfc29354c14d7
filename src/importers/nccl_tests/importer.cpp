// The logs of nccl-tests and rccl-tests. All their runs together are one mesh.
#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/imported.h"
#include "importers/logs/reader.h"
#include "importers/nccl_tests/log.h"
#include "importers/nccl_tests/table.h"
#include "importers/table.h"
#include "mesh/results_file.h"

namespace fabscope::importers {
namespace {

/// Below this the time is mostly the hosts', and the bandwidth is printed with a digit or two.
constexpr std::uint64_t kSmallestComparedSize = 1 << 20;
constexpr std::size_t kMaxKindsOfRun = 1000;

/// A launcher's lines and NCCL's own may outnumber the table's by thousands, so one line must decide.
bool shows_nccl_tests(std::string_view line, bool is_named) {
  const auto has = [&](std::string_view text) { return line.find(text) != std::string_view::npos; };
  if (!has("minBytes") && !has("Rank") && !has(": Test ") && !has("starting:") && !has("busbw")) return false;
  // A program or a JSON file may quote such a line.
  if (!is_named && (has("\"") || has("\\n"))) return false;
  const std::vector<std::string_view> words = nccl::words_of(line);
  return nccl::sweep_in(words) || nccl::rank_in(words) || nccl::collective_in(words) ||
         (has(": Test ") && has(".c") && nccl::failure_in(line)) ||
         (is_named && nccl::Table::with_header(words));
}

Match sniff_nccl_tests(const Prefix& prefix) {
  const auto first = std::ranges::find_if(
      prefix.lines, [&](const std::string& line) { return shows_nccl_tests(line, prefix.is_named); });
  if (first == prefix.lines.end()) return std::nullopt;
  return static_cast<std::size_t>(first - prefix.lines.begin()) + 1;
}

void import_nccl_tests(input::Member& member, Sink& sink) {
  logs::LogReader as_job(member.origin.name);
  topology::Reading reading(member.origin.name, as_job.tap(std::move(member.stream)));
  nccl::Log log = nccl::read_log(reading, as_job);
  reading.report_to(sink.problems);
  if (log.runs.empty() && sink.problems.empty()) sink.problems.push_back({reading.source(), "holds no run"});
  as_job.add_if_any(sink);
  sink.add([found = std::move(log)](Imported& imported) mutable {
    std::ranges::move(found.runs, std::back_inserter(imported.collective_runs));
    std::ranges::move(found.missing_runs, std::back_inserter(imported.missing_runs));
  });
}

Addition see_possible_log(const input::Origin& origin, std::string_view start) {
  nccl::PossibleLog log = nccl::read_possible_log(origin.name, origin.is_named, start);
  if (!log.is_named && log.run.cause.empty()) return {};
  return [seen = std::move(log)](Imported& imported) { imported.possible_logs.push_back(seen); };
}

/// "node1" and "Node1.site" are one host, which takes the shorter name. "node1.a" and "node1.b" are two.
void unify_host_names(std::span<model::CollectiveRun> runs) {
  std::map<std::string, std::set<std::string>> spellings;
  for (const model::CollectiveRun& run : runs) {
    for (const std::string& host : run.hosts) spellings[plain_host_name(host)].insert(host);
  }
  std::map<std::string, std::string> renamed;
  for (const auto& [plain, names] : spellings) {
    if (names.size() == 1) continue;
    const auto [shortest, longest] = std::ranges::minmax(names, {}, &std::string::size);
    const auto fits = [full = lower_case(longest) + '.'](const std::string& name) {
      return full.starts_with(lower_case(name) + '.');
    };
    if (!std::ranges::all_of(names, fits)) continue;
    for (const std::string& name : names) renamed.emplace(name, shortest);
  }
  for (model::CollectiveRun& run : runs) {
    for (std::string& host : run.hosts) {
      if (const auto name = renamed.find(host); name != renamed.end()) host = name->second;
    }
    std::ranges::sort(run.hosts);
    run.hosts.erase(std::ranges::unique(run.hosts).begin(), run.hosts.end());
    run.leaves_host = run.leaves_host && run.hosts.size() > 1;
  }
}

/// The one file, or else the directory or archive that holds them all.
std::string common_source(std::span<const model::CollectiveRun> runs) {
  const auto [least, greatest] = std::ranges::minmax_element(runs, {}, &model::CollectiveRun::source);
  const std::string& name = least->source;
  if (name == greatest->source) return name;
  const std::string shared(name.begin(), std::ranges::mismatch(name, greatest->source).in1);
  const std::size_t end = shared.find_last_of("/:");
  return end == std::string::npos || end == 0 ? "the logs of nccl-tests" : shared.substr(0, end);
}

class PairResults {
 public:
  explicit PairResults(model::Mesh& mesh) : mesh_(mesh) {}

  /// False past a limit.
  bool add(std::uint32_t index) {
    const model::CollectiveRun& run = mesh_.runs[index];
    if (mesh_.ranks.size() + 2 > mesh::kMaxRanks || mesh_.probes.size() == kMaxKindsOfRun ||
        mesh_.results.size() == mesh::kMaxResults)
      return false;
    model::PairResult result{.from = rank_of(run.hosts.front()),
                             .to = rank_of(run.hosts.back()),
                             .probe = probe_of(run.probe),
                             .outcome = run.outcome,
                             .run = index,
                             .cause = run.cause};
    // No two pairs are known to have run together. The collectives of one pair are one test of its path,
    // and only running one of them again is another.
    const std::uint32_t repeat = repeats_[{result.from, result.to, result.probe}]++;
    result.round =
        rounds_.try_emplace({result.from, result.to, repeat}, static_cast<std::uint32_t>(rounds_.size()))
            .first->second;
    if (run.probe.message_bytes >= kSmallestComparedSize) result.bytes_per_second = run.bus_bytes_per_second;
    mesh_.results.push_back(std::move(result));
    return true;
  }

  /// Puts the ranks in the order of their names.
  void sort_ranks() {
    std::vector<std::uint32_t> place(ranks_.size());
    for (std::uint32_t next = 0; const auto& [host, rank] : ranks_) {
      mesh_.ranks[next].host = host;
      place[rank] = next++;
    }
    for (model::PairResult& result : mesh_.results)
      std::tie(result.from, result.to) = std::pair(place[result.from], place[result.to]);
  }

 private:
  std::uint32_t rank_of(const std::string& host) {
    const auto [entry, is_new] = ranks_.try_emplace(host, static_cast<std::uint32_t>(ranks_.size()));
    if (is_new) mesh_.ranks.push_back({.host = host, .is_whole_host = true});
    return entry->second;
  }

  std::uint32_t probe_of(const model::MeshProbe& probe) {
    const auto [entry, is_new] = probes_.try_emplace(probe, static_cast<std::uint32_t>(probes_.size()));
    if (is_new) mesh_.probes.push_back(probe);
    return entry->second;
  }

  model::Mesh& mesh_;
  std::map<std::string, std::uint32_t> ranks_;
  std::map<model::MeshProbe, std::uint32_t> probes_;
  /// By pair and probe, and by pair and repeat.
  std::map<std::array<std::uint32_t, 3>, std::uint32_t> repeats_, rounds_;
};

/// Whether it tells of an error, and not merely that the run is over.
bool tells_of_error(const model::Log& log) {
  using model::Sign;
  return std::ranges::any_of(log.runs, [](const model::LogRun& run) {
    return std::ranges::any_of(run.entries, [](const model::LogEntry& entry) {
      return entry.sign >= Sign::port_down && entry.sign != Sign::adapter_missing &&
             entry.sign != Sign::peer_closed && entry.sign != Sign::communication_error;
    });
  });
}

/// Each failure is judged once. A single run is a job like any other, and its log knows more of the cause.
/// Many are judged by comparing them, so a file is a job's log too only if something else failed in it.
void share_with_logs(model::Mesh& mesh, std::vector<model::Log>& logs) {
  std::map<std::string_view, bool> has_failed;
  for (const model::CollectiveRun& run : mesh.runs)
    has_failed[run.source] |= run.outcome != model::PairResult::Outcome::measured;
  for (const model::MissingRun& run : mesh.missing_runs) has_failed[run.source] = true;
  if (mesh.runs.size() == 1 && mesh.missing_runs.empty()) {
    const auto own = std::ranges::find(logs, mesh.runs.front().source, &model::Log::source);
    if (own == logs.end() || !has_failed.begin()->second) return;
    const model::CollectiveRun& run = mesh.runs.front();
    if (run.outcome != model::PairResult::Outcome::corrupt && tells_of_error(*own)) {
      // A test that failed for another reason has not tested the network, which the mesh's rules say.
      if (run.hosts.empty() || !run.failed_off_the_network()) mesh.runs.clear();
      return;
    }
  }
  std::erase_if(logs, [&](const model::Log& log) {
    const auto file = has_failed.find(log.source);
    return file != has_failed.end() && (file->second || !tells_of_error(log));
  });
}

void join_nccl_tests(Imported& imported) {
  if (imported.collective_runs.empty()) return;
  model::Mesh mesh{.source = common_source(imported.collective_runs), .pattern = "pairs"};
  mesh.runs = std::exchange(imported.collective_runs, {});
  mesh.missing_runs = std::exchange(imported.missing_runs, {});
  unify_host_names(mesh.runs);
  nccl::add_missing_runs(mesh, imported.possible_logs, imported.unknown_files);
  share_with_logs(mesh, imported.evidence.logs);
  if (mesh.runs.empty()) return;
  PairResults pairs(mesh);
  for (std::uint32_t index = 0; index < mesh.runs.size(); ++index) {
    const model::CollectiveRun& run = mesh.runs[index];
    if (!run.is_of_pair() || pairs.add(index)) continue;
    imported.evidence.problems.push_back(
        {run.source,
         fmt::format("line {}: the limit of {} hosts, {} kinds of run or {} runs is reached, so the "
                     "rest is left",
                     run.line, grouped(mesh::kMaxRanks), grouped(kMaxKindsOfRun),
                     grouped(mesh::kMaxResults))});
    mesh.runs.resize(index);
  }
  pairs.sort_ranks();
  imported.evidence.meshes.push_back(std::move(mesh));
}

}  // namespace

const Importer kNcclTests{.name = "the output of nccl-tests",
                          .kind = Kind::mesh,
                          .sniff = sniff_nccl_tests,
                          .read = import_nccl_tests,
                          .see_unknown = see_possible_log,
                          .finish = join_nccl_tests};

}  // namespace fabscope::importers
