#include "mesh/conductor.h"

#include <algorithm>
#include <set>

#include "base/text/units.h"
#include "bench/protocol/test_list.h"
#include "mesh/results_file.h"

namespace fabscope::mesh {
namespace {

using model::PairResult;
using model::RankPair;
using TestConcurrency = PairResult::TestConcurrency;

bool goes_one_way(const model::MeshProbe& probe) {
  const bench::Test* test = bench::find_test(probe.test);
  return test != nullptr && test->shape == bench::Shape::one_way;
}

class Conductor {
 public:
  Conductor(const model::Mesh& mesh, const MeshPlan& mesh_plan, const MeshCallbacks& callbacks,
            std::size_t rounds)
      : progress{.planned_rounds = static_cast<std::uint32_t>(rounds)},
        mesh_(mesh),
        callbacks_(callbacks),
        is_directed_(mesh_plan.pattern == "ring" || mesh_plan.pattern == "incast"),
        has_worked_(mesh.ranks.size()),
        misses_(mesh.ranks.size()) {}

  Result<> run_round(Round pairs, TestConcurrency concurrency) {
    const bool is_retest = concurrency == TestConcurrency::alone;
    if (!is_retest)
      std::erase_if(pairs,
                    [&](RankPair pair) { return is_given_up(pair.first) || is_given_up(pair.second); });
    Step step{progress.rounds + progress.retest_rounds, 0, concurrency, std::move(pairs)};
    Result<> ran;
    for (; ran && step.probe < mesh_.probes.size(); ++step.probe) {
      ran = run_step(step);
      if (!ran || !goes_one_way(mesh_.probes[step.probe]) || (is_directed_ && !is_retest)) continue;
      turn_round(step.pairs);
      ran = run_step(step);
      turn_round(step.pairs);
    }
    ++(is_retest ? progress.retest_rounds : progress.rounds);
    callbacks_.after_round(progress);
    return ran;
  }

  Progress progress;

 private:
  /// Each pair with a rank that is cut off holds its whole round up for a timeout, and adds nothing.
  static constexpr unsigned kMaxMisses = 6;

  static void turn_round(Round& pairs) {
    for (RankPair& pair : pairs) std::swap(pair.first, pair.second);
  }

  [[nodiscard]] bool is_given_up(std::uint32_t rank) const {
    return !has_worked_[rank] && misses_[rank] >= kMaxMisses;
  }

  /// Takes out the pairs that could not reach each other, whose other probes would only wait as long.
  Result<> run_step(Step& step) {
    if (step.pairs.empty()) return {};
    const std::size_t first = mesh_.results.size();
    Result<> ran = callbacks_.run(step);
    std::set<RankPair> cut_off;
    for (const PairResult& result : std::span(mesh_.results).subspan(first)) {
      ++progress.results;
      if (result.outcome == PairResult::Outcome::measured) {
        has_worked_[result.from] = has_worked_[result.to] = true;
        continue;
      }
      ++progress.failures;
      if (result.outcome == PairResult::Outcome::unreachable)
        cut_off.insert(std::minmax(result.from, result.to));
    }
    for (const auto& [one, other] : cut_off) {
      misses_[one] += has_worked_[other] ? 1U : 0U;
      misses_[other] += has_worked_[one] ? 1U : 0U;
    }
    std::erase_if(step.pairs,
                  [&](RankPair pair) { return cut_off.contains(std::minmax(pair.first, pair.second)); });
    return ran;
  }

  const model::Mesh& mesh_;
  const MeshCallbacks& callbacks_;
  bool is_directed_;
  std::vector<bool> has_worked_;
  std::vector<unsigned> misses_;  ///< against ranks that work
};

}  // namespace

Result<Schedule> plan_rounds(const model::Mesh& mesh, const topology::Paths& paths,
                             const MeshPlan& mesh_plan) {
  std::vector<std::uint32_t> able;
  std::vector<std::vector<std::uint32_t>> rails;
  std::unordered_map<std::string_view, std::size_t> seen;
  for (std::uint32_t rank = 0; rank < mesh.ranks.size(); ++rank) {
    const std::size_t rail = mesh_plan.pattern == "rails" ? seen[mesh.ranks[rank].host]++ : 0;
    rails.resize(std::max(rails.size(), rail + 1));
    if (!mesh.ranks[rank].fault.empty()) continue;
    able.push_back(rank);
    rails[rail].push_back(rank);
  }
  if (able.size() < 2) {
    const auto faulty =
        std::ranges::find_if(mesh.ranks, [](const auto& rank) { return !rank.fault.empty(); });
    if (faulty != mesh.ranks.end())
      return fail("no two ranks can be tested; on {}, {}", faulty->host, faulty->fault);
    return fail("a mesh needs two ranks or more; start it with mpirun or srun");
  }
  if (mesh_plan.pattern == "ring") return ring(able);
  if (mesh_plan.pattern == "incast") return incast(able, mesh_plan.senders);
  if (mesh_plan.pattern == "cover") return cover(paths, able);

  std::uint64_t results = 0;
  const auto steps =
      mesh.probes.size() + static_cast<std::size_t>(std::ranges::count_if(mesh.probes, goes_one_way));
  for (const auto& rail : rails) results += rail.empty() ? 0 : rail.size() * (rail.size() - 1) / 2 * steps;
  if (results > kMaxResults) {
    return fail("all pairs would be {} results, and the limit is {}; use --cover", grouped(results),
                grouped(kMaxResults));
  }
  Schedule schedule = rail_by_rail(rails);
  if (schedule.empty()) return fail("no rail has two ranks: a rail is the n-th rank of each host");
  return schedule;
}

Result<> conduct(const model::Mesh& mesh, const topology::Paths& paths, const MeshPlan& mesh_plan,
                 const Schedule& schedule, const MeshCallbacks& callbacks) {
  // What one pass shows may call for other pairs, so the first must not use up every round.
  constexpr std::uint32_t kMaxPasses = 4;
  constexpr std::uint32_t kRoundsOfAPass = 12;
  Conductor conductor(mesh, mesh_plan, callbacks, schedule.size());
  for (const Round& round : schedule) {
    if (auto ran = conductor.run_round(
            round, mesh_plan.pattern == "incast" ? TestConcurrency::incast : TestConcurrency::others);
        !ran)
      return ran;
  }
  for (std::uint32_t pass = 0; pass < kMaxPasses; ++pass) {
    const std::uint32_t left = mesh_plan.max_retest_rounds - conductor.progress.retest_rounds;
    const Schedule retests =
        left == 0 ? Schedule()
                  : apart(paths, callbacks.suspects(), std::min(left, std::max(kRoundsOfAPass, left / 2)));
    if (retests.empty()) break;
    for (const Round& round : retests) {
      if (auto ran = conductor.run_round(round, TestConcurrency::alone); !ran) return ran;
    }
  }
  return {};
}

}  // namespace fabscope::mesh
