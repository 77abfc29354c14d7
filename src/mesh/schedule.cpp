#include "mesh/schedule.h"

#include <algorithm>
#include <unordered_set>

namespace fabscope::mesh {

Schedule all_pairs(Ranks ranks) {
  if (ranks.size() < 2) return {};
  // The circle method of round-robin tournaments: one position is fixed, and the others rotate. With an odd
  // count the fixed one is empty.
  const std::size_t circle = ranks.size() - 1 + (ranks.size() % 2);
  Schedule schedule(circle);
  for (std::size_t turn = 0; turn < circle; ++turn) {
    const auto pair = [&](std::size_t one, std::size_t other) {
      if (other < ranks.size()) schedule[turn].emplace_back(std::minmax(ranks[one], ranks[other]));
    };
    pair(turn, circle);
    for (std::size_t step = 1; step <= circle / 2; ++step)
      pair((turn + step) % circle, (turn + circle - step) % circle);
  }
  return schedule;
}

Schedule rail_by_rail(const std::vector<std::vector<std::uint32_t>>& rails) {
  Schedule schedule;
  for (const std::vector<std::uint32_t>& rail : rails) {
    const Schedule own = all_pairs(rail);
    schedule.resize(std::max(schedule.size(), own.size()));
    for (std::size_t round = 0; round < own.size(); ++round)
      schedule[round].insert(schedule[round].end(), own[round].begin(), own[round].end());
  }
  return schedule;
}

Schedule ring(Ranks ranks) {
  if (ranks.size() < 2) return {};
  Schedule schedule(1);
  for (std::size_t at = 0; at < ranks.size(); ++at)
    schedule[0].emplace_back(ranks[at], ranks[(at + 1) % ranks.size()]);
  return schedule;
}

Schedule incast(Ranks ranks, std::uint32_t senders) {
  if (ranks.size() < 2) return {};
  // A group takes every n-th rank, so that its senders come from different switches.
  const std::size_t groups = (ranks.size() + senders) / (senders + 1);
  Schedule schedule((ranks.size() + groups - 1) / groups);
  for (std::size_t target = 0; target < ranks.size(); ++target) {
    for (std::size_t sender = target % groups; sender < ranks.size(); sender += groups) {
      if (sender != target) schedule[target / groups].emplace_back(ranks[sender], ranks[target]);
    }
  }
  return schedule;
}

Schedule apart(const topology::Paths& paths, std::span<const model::RankPair> pairs, std::size_t max_rounds) {
  Schedule schedule;
  // Empty for a round that takes no more.
  std::vector<std::unordered_set<std::uint32_t>> busy;
  std::vector<topology::Hop> hops;
  for (const model::RankPair& pair : pairs) {
    hops.clear();
    const bool is_known = paths.round_trip(pair.first, pair.second, hops).length > 0;
    const auto has_room = [&](const std::unordered_set<std::uint32_t>& links) {
      return is_known && !links.empty() &&
             std::ranges::none_of(hops, [&](topology::Hop hop) { return links.contains(hop / 2); });
    };
    const auto round = static_cast<std::size_t>(std::ranges::find_if(busy, has_room) - busy.begin());
    if (round == max_rounds) continue;
    schedule.resize(std::max(schedule.size(), round + 1));
    busy.resize(schedule.size());
    schedule[round].push_back(pair);
    if (!is_known) continue;
    for (const topology::Hop hop : hops) busy[round].insert(hop / 2);
  }
  return schedule;
}

}  // namespace fabscope::mesh
