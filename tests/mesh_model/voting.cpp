#include "voting.h"

#include <algorithm>

namespace fabscope::model {

std::vector<model::PortRef> vote(const rules::Survey& survey, std::size_t count, bool in_turn) {
  const auto is_bad = [](const rules::Sample& each) {
    return each.failed() || each.is_lossy || each.is_slow;
  };
  std::vector<std::span<const topology::Hop>> voters;
  for (const rules::Visit& visit : survey.visits) {
    if (std::ranges::any_of(survey.samples_of(visit), is_bad)) voters.push_back(survey.round_trip(visit));
  }
  std::vector<std::size_t> winners;
  std::vector<model::PortRef> cables;
  while (winners.size() < count && !voters.empty()) {
    std::vector<double> votes(survey.paths.links().size());
    for (const auto hops : voters) {
      for (const topology::Hop hop : hops) votes[hop / 2] += 1 / static_cast<double>(hops.size());
    }
    for (const std::size_t winner : winners) votes[winner] = 0;
    winners.push_back(static_cast<std::size_t>(std::ranges::max_element(votes) - votes.begin()));
    std::ranges::copy(survey.paths.links()[winners.back()].cables, std::back_inserter(cables));
    std::erase_if(voters, [&](const auto hops) {
      return in_turn &&
             std::ranges::any_of(hops, [&](topology::Hop hop) { return hop / 2 == winners.back(); });
    });
  }
  return cables;
}

}  // namespace fabscope::model
