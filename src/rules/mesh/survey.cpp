#include "rules/mesh/survey.h"

#include <algorithm>

#include "base/text/units.h"

namespace fabscope::rules {
namespace {

std::vector<model::MeshRank> ranks_in(std::span<const model::Mesh> meshes) {
  std::vector<model::MeshRank> ranks;
  for (const model::Mesh& mesh : meshes) ranks.insert(ranks.end(), mesh.ranks.begin(), mesh.ranks.end());
  return ranks;
}

}  // namespace

Survey::Survey(std::span<const model::Mesh> meshes, const model::Fabric* known,
               const model::Thresholds& thresholds)
    : fabric(known), ranks(ranks_in(meshes)), paths(known, ranks) {
  std::uint32_t first_rank = 0;
  for (const model::Mesh& mesh : meshes) {
    add_visits(mesh, first_rank, thresholds.loss_share);
    first_rank += static_cast<std::uint32_t>(mesh.ranks.size());
  }
  compare_speeds(*this, thresholds);
}

void Survey::add_visits(const model::Mesh& mesh, std::uint32_t first_rank, double loss_share) {
  // One bad cable spoils so few of its group's tests that the odd lost packet of a sound fabric would hide
  // it.
  const std::uint64_t least_lost = paths.knowledge() == topology::Paths::Knowledge::topology ? 2 : 1;
  const std::size_t first = samples.size();
  for (const model::PairResult& result : mesh.results) {
    if (result.outcome == model::PairResult::Outcome::error) {
      if (!mesh.is_from_logs()) errors.push_back(&result);
    } else if (paths.link_of(first_rank + result.from) == paths.link_of(first_rank + result.to)) {
      ++within_a_port;
    } else {
      samples.push_back({.result = &result,
                         .probe = &mesh.probes[result.probe],
                         .is_lossy = result.lost >= least_lost &&
                                     share(result.lost.value_or(0), result.sent) > loss_share});
    }
  }
  const auto key = [](const Sample& sample) {
    return std::tuple(sample.result->round, sample.result->to, sample.result->from);
  };
  std::ranges::stable_sort(std::span(samples).subspan(first), {}, key);
  for (auto start = static_cast<std::uint32_t>(first), end = start; start < samples.size(); start = end) {
    while (end < samples.size() && key(samples[end]) == key(samples[start])) ++end;
    const model::PairResult& result = *samples[start].result;
    add_with_path({first_rank + result.from, first_rank + result.to, &mesh, result.round, result.concurrency,
                   0, start, end});
  }
}

void Survey::add_with_path(Visit visit) {
  visit.first_hop = hops_.size();
  const topology::Paths::PathSummary there = paths.between(visit.from, visit.to, hops_);
  visit.turn = hops_.size();
  const topology::Paths::PathSummary back = paths.between(visit.to, visit.from, hops_);
  visit.end_hop = hops_.size();
  visit.length = there.length;
  (there.exists && back.exists ? visits : unrouted).push_back(visit);
}

}  // namespace fabscope::rules
