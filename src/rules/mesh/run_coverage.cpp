#include "rules/mesh/run_coverage.h"

#include "base/text/host_list.h"
#include "rules/mesh/runs.h"

namespace fabscope::rules {
namespace {

/// One sentence for each cause, since a host whose GPU is broken fails all its runs alike.
void note_other_failures(const model::Mesh& mesh, model::Coverage& coverage) {
  constexpr std::size_t kMaxCauses = 10;
  std::map<std::string_view, std::vector<const model::CollectiveRun*>> by_cause;
  for (const model::CollectiveRun& run : mesh.runs) {
    if (run.failed_off_the_network()) by_cause[run.cause].push_back(&run);
  }
  for (std::size_t named = 0; const auto& [cause, runs] : by_cause) {
    if (named++ == kMaxCauses)
      return coverage.doubts.push_back(fmt::format("runs of nccl-tests failed for {} as well",
                                                   counted(by_cause.size() - kMaxCauses, "other cause")));
    const model::CollectiveRun& first = *runs.front();
    coverage.doubts.push_back(
        fmt::format("{} of nccl-tests did not finish, for a cause that says nothing of the network: {} "
                    "({}{}; {}, line {})",
                    counted(runs.size(), "run"), cause, runs.size() > 1 ? "such as " : "", hosts_text(first),
                    first.source, first.line));
  }
}

/// The hosts of missing runs that are in no run of the logs.
std::vector<std::string> hosts_never_run(const model::Mesh& mesh) {
  if (mesh.missing_runs.empty()) return {};
  std::set<std::string> seen;
  for (const model::CollectiveRun& run : mesh.runs) {
    for (const std::string& host : run.hosts) seen.insert(plain_host_name(host));
  }
  std::vector<std::string> hosts;
  for (const model::MissingRun& run : mesh.missing_runs) {
    // A launcher may know a host of the log's name by its address.
    for (const std::string& host : run.hosts.empty() ? std::vector{run.unreachable_host} : run.hosts) {
      if (!host.empty() && seen.insert(plain_host_name(host)).second) hosts.push_back(host);
    }
  }
  std::ranges::sort(hosts);
  return hosts;
}

/// By their logs' names and their launchers' errors. Of several, one that an error names is the likelier.
std::vector<std::string> hosts_in_all(std::span<const model::MissingRun> runs) {
  std::map<std::string, std::size_t> counts;
  std::set<std::string> unreachable;
  for (const model::MissingRun& run : runs) {
    std::set<std::string> own;
    for (const std::string& host : run.hosts) own.insert(plain_host_name(host));
    if (!run.unreachable_host.empty())
      own.insert(*unreachable.insert(plain_host_name(run.unreachable_host)).first);
    for (const std::string& host : own) ++counts[host];
  }
  std::vector<std::string> shared;
  std::vector<std::string> named;
  for (const auto& [host, count] : counts) {
    if (count == runs.size()) shared.push_back(host);
    if (count == runs.size() && unreachable.contains(host)) named.push_back(host);
  }
  return named.empty() ? shared : named;
}

void note_missing_runs(const model::Mesh& mesh, model::Coverage& coverage) {
  const std::vector<model::MissingRun>& runs = mesh.missing_runs;
  if (runs.empty()) return;
  coverage.examined["nccl_missing_runs"] += runs.size();
  std::string text = counted(runs.size(), "run") + " of nccl-tests left no output";
  if (const std::vector<std::string> shared = hosts_in_all(runs); !shared.empty())
    text += fmt::format(", {}with {}", runs.size() > 1 ? "all " : "", listed(shared));
  if (const std::vector<std::string> hosts = hosts_never_run(mesh); !hosts.empty())
    text += fmt::format(", so nothing tested {}", listed(hosts));
  const auto told =
      std::ranges::find_if(runs, [](const model::MissingRun& run) { return !run.cause.empty(); });
  const std::string example = told == runs.end()
                                  ? runs.front().source
                                  : fmt::format("{}, line {}: {}", told->source, told->line, told->cause);
  coverage.doubts.push_back(fmt::format("{} ({}{})", text, runs.size() > 1 ? "such as " : "", example));
}

/// Those that are in no kind of run that some other pair ran without them.
std::vector<std::string> hosts_not_compared(const model::Mesh& mesh) {
  std::vector<std::set<model::RankPair>> pairs(mesh.probes.size());
  for (const model::PairResult& result : mesh.results) {
    if (result.bytes_per_second) pairs[result.probe].emplace(result.from, result.to);
  }
  std::vector<bool> is_compared(mesh.ranks.size());
  for (const std::set<model::RankPair>& alike : pairs) {
    std::map<std::uint32_t, std::size_t> counts;
    for (const auto& [one, other] : alike) {
      ++counts[one];
      ++counts[other];
    }
    for (const auto& [rank, count] : counts) is_compared[rank] = is_compared[rank] || count < alike.size();
  }
  std::vector<std::string> hosts;
  for (std::size_t rank = 0; rank < mesh.ranks.size(); ++rank) {
    if (!is_compared[rank]) hosts.push_back(mesh.ranks[rank].host);
  }
  return hosts;
}

/// The figure of the run with the largest size, for the reader to judge. Empty if none finished.
std::string largest_figure(const model::Mesh& mesh, bool of_pairs) {
  const model::CollectiveRun* largest = nullptr;
  for (const model::CollectiveRun& run : mesh.runs) {
    if (run.is_of_pair() != of_pairs || !run.bus_bytes_per_second) continue;
    if (largest == nullptr || run.probe.message_bytes > largest->probe.message_bytes) largest = &run;
  }
  if (largest == nullptr) return {};
  return fmt::format(" ({}: bus bandwidth {}/s)", run_text(*largest),
                     readable_bytes(largest->bus_bytes_per_second.value_or(0)));
}

void note_pairs(const model::Mesh& mesh, model::Coverage& coverage) {
  if (const std::vector<std::string> hosts = hosts_not_compared(mesh); !hosts.empty()) {
    coverage.skipped.push_back(
        {"mesh-speed",
         fmt::format("the speed of {} is not judged, since that takes finished runs of 1 MiB or more with "
                     "and without "
                     "each host, of one collective and size and on like GPUs{}",
                     listed(hosts), hosts.size() == mesh.ranks.size() ? largest_figure(mesh, true) : "")});
  }
  std::set<model::RankPair> pairs;
  for (const model::PairResult& result : mesh.results) pairs.emplace(result.from, result.to);
  const std::size_t hosts = mesh.ranks.size() + hosts_never_run(mesh).size();
  const std::size_t all = hosts * (hosts - 1) / 2;
  if (pairs.size() < all)
    coverage.skipped.push_back(
        {"mesh-pairs", fmt::format("the logs have no run for {} of the {} of these hosts",
                                   grouped(all - pairs.size()), counted(all, "pair"))});
}

}  // namespace

void note_run_coverage(const model::Mesh& mesh, model::Coverage& coverage) {
  const auto count = [&](const auto& test) {
    return static_cast<std::uint64_t>(std::ranges::count_if(mesh.runs, test));
  };
  coverage.examined["nccl_runs"] += mesh.runs.size();
  note_missing_runs(mesh, coverage);
  note_other_failures(mesh, coverage);
  if (!mesh.results.empty()) note_pairs(mesh, coverage);
  if (const std::uint64_t others = count(std::not_fn(&model::CollectiveRun::is_of_pair)); others > 0) {
    coverage.skipped.push_back(
        {"nccl-speed",
         fmt::format("{} not between two hosts can show wrong values, a failure or a hang, but not "
                     "whether a host or cable is slow{}",
                     counted(others, "run"), largest_figure(mesh, false))});
  }
  if (count([](const auto& run) { return run.leaves_host || run.hosts.empty(); }) == 0)
    coverage.doubts.push_back(mesh.source +
                              " has no run that left its host, and so shows nothing of the network");
  const auto is_unchecked = [](const auto& run) {
    return run.bus_bytes_per_second && !run.has_checked_values;
  };
  if (const std::uint64_t unchecked = count(is_unchecked); unchecked > 0)
    coverage.skipped.push_back({"nccl-values", fmt::format("{} did not check the values that arrived (-c 0)",
                                                           counted(unchecked, "run"))});
}

}  // namespace fabscope::rules
