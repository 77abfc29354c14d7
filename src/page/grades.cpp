#include "page/grades.h"

#include <algorithm>
#include <set>

namespace fabscope::page {
namespace {

GradedResult graded(const rules::Sample& sample) {
  const double merit = sample.usual > 0 && sample.cost > 0 ? sample.usual / sample.cost : 1;
  if (sample.failed()) return {&sample, Grade::failed, merit};
  if (sample.is_lossy) return {&sample, Grade::lossy, merit};
  if (!sample.is_slow) return {&sample, sample.usual > 0 ? Grade::usual : Grade::not_compared, merit};
  const auto below = std::ranges::count_if(kSlowerShares, [&](double share) { return merit < share; });
  return {&sample, static_cast<Grade>(static_cast<int>(Grade::slow) + below), merit};
}

}  // namespace

std::vector<GradedResult> grade_probe(const rules::Survey& survey, const model::MeshProbe& probe) {
  using TestConcurrency = model::PairResult::TestConcurrency;
  std::vector<GradedResult> results;
  std::set<model::RankPair> retested;
  for (const rules::Sample& sample : survey.samples) {
    if (sample.probe != &probe) continue;
    results.push_back(graded(sample));
    if (sample.result->concurrency == TestConcurrency::alone)
      retested.emplace(sample.result->from, sample.result->to);
  }
  std::erase_if(results, [&](const GradedResult& each) {
    const model::PairResult& result = *each.sample->result;
    return each.grade < Grade::lossy && result.concurrency == TestConcurrency::others &&
           retested.contains({result.from, result.to});
  });
  const auto usual =
      std::ranges::partition(results, [](const GradedResult& each) { return each.grade > Grade::usual; });
  std::ranges::sort(results.begin(), usual.begin(), [](const GradedResult& one, const GradedResult& other) {
    return std::tuple(other.grade, one.merit, one.sample) < std::tuple(one.grade, other.merit, other.sample);
  });
  return results;
}

}  // namespace fabscope::page
