#include "rules/mesh/fast_group.h"

#include <algorithm>

namespace fabscope::rules {

std::set<std::uint32_t> fast_group(std::span<const PairCost> results, double usual_cost) {
  constexpr double kFarFaster = 1.5;
  constexpr std::size_t kMinPairs = 3;
  const auto is_fast = [&](const PairCost& result) { return result.cost * kFarFaster <= usual_cost; };
  std::set<std::uint32_t> all;
  std::set<std::uint32_t> group;
  std::set<model::RankPair> fast_pairs;
  unsigned longest = 0;
  for (const PairCost& result : results) {
    all.insert({result.visit->from, result.visit->to});
    if (!is_fast(result)) continue;
    group.insert({result.visit->from, result.visit->to});
    fast_pairs.emplace(result.visit->from, result.visit->to);
    longest = std::max(longest, result.visit->length);
  }
  // Among many pairs that share no host, a few may happen to be on one leaf.
  const bool may_be_luck = fast_pairs.size() < group.size() && 4 * group.size() < all.size();
  if (fast_pairs.size() < kMinPairs || may_be_luck) return {};

  std::size_t within = 0;
  std::size_t fast = 0;
  bool has_slow_as_near = false;
  for (const PairCost& result : results) {
    const bool is_within = group.contains(result.visit->from) && group.contains(result.visit->to);
    within += is_within ? 1U : 0U;
    fast += is_fast(result) ? 1U : 0U;
    has_slow_as_near = has_slow_as_near || (!is_within && result.visit->length <= longest);
  }
  // The hosts of several leaves may each be fast with their neighbours only.
  if (4 * fast < 3 * within || !has_slow_as_near) return {};
  return group;
}

}  // namespace fabscope::rules
