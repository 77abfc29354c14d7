#include "rules/mesh/retests.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "rules/mesh/floor.h"

namespace fabscope::rules {
namespace {

using model::RankPair;

constexpr std::size_t kRetestsOfACulprit = 3;
constexpr std::size_t kMaxRivalsTried = 4;
/// In a large mesh, a second bad result is not enough to blame anything.
constexpr std::size_t kRetestsOfAnUnexplainedPair = 3;

bool ran_alone(const Trial& trial) {
  return trial.visit->concurrency == model::PairResult::TestConcurrency::alone;
}

RankPair ordered_pair(std::uint32_t one, std::uint32_t other) { return std::minmax(one, other); }

/// By urgency, so that each culprit has its turn before any has a second.
using RetestQueue = std::multimap<std::size_t, RankPair>;

void queue_retests_of(const Survey& survey, const Culprit& culprit, RetestQueue& queue) {
  std::set<RankPair> pairs;
  const auto enqueue = [&](RankPair pair) {
    if (pairs.insert(pair).second) queue.emplace(pairs.size(), pair);
  };
  for (std::size_t rival = 1; rival < std::min(culprit.places.size(), kMaxRivalsTried + 1); ++rival) {
    for (const Separation& test : separations(survey, culprit, culprit.places[rival], 2)) enqueue(test.pair);
  }
  auto retests = static_cast<std::size_t>(std::ranges::count_if(culprit.trials, ran_alone));
  for (const Trial& trial : culprit.trials) {
    if (trial.is_bad && retests++ < kRetestsOfACulprit)
      enqueue(ordered_pair(trial.visit->from, trial.visit->to));
  }
}

}  // namespace

std::vector<Separation> separations(const Survey& survey, const Culprit& culprit, const Place& rival,
                                    std::size_t most) {
  constexpr std::uint64_t kDraws = 600;
  const Place& best = culprit.places.front();
  std::vector<Separation> found;
  if (best.type != Place::Type::link || culprit.trials.empty()) return found;
  std::vector<topology::Hop> hops;
  const auto touches = [&](const Place& place) {
    const auto is_on_link = [&](topology::Hop hop) { return hop / 2 == place.index; };
    return place.type == Place::Type::link && std::ranges::any_of(hops, is_on_link);
  };
  const auto crosses = [&](const Place& place) {
    return touches(place) && (!place.hop || std::ranges::count(hops, *place.hop) > 0);
  };
  // A path that has one end in common with a suspect pair has much of its way in common too.
  for (std::uint64_t draw = 0; draw < kDraws && found.size() < most; ++draw) {
    const Visit& visit = *culprit.trials[draw / 2 % culprit.trials.size()].visit;
    const std::uint32_t one = draw % 2 == 0 ? visit.from : visit.to;
    const std::uint32_t other = survey.paths.partner(one, mix(draw, survey.visits.size()));
    const RankPair pair = ordered_pair(one, other);
    hops.clear();
    if (survey.ranks[one].host == survey.ranks[other].host || !survey.ranks[other].fault.empty() ||
        pair == ordered_pair(visit.from, visit.to) ||
        std::ranges::count(found, pair, &Separation::pair) > 0 ||
        !survey.paths.round_trip(one, other, hops).exists)
      continue;
    if (crosses(best) && !touches(rival)) found.push_back({pair, &best});
    if (crosses(rival) && !touches(best)) found.push_back({pair, &rival});
  }
  return found;
}

std::vector<RankPair> pairs_to_retest(const model::Mesh& mesh, const model::Fabric* fabric,
                                      const model::Thresholds& thresholds) {
  constexpr std::size_t kMinUrgent = 100;
  const Survey survey({&mesh, 1}, fabric, thresholds);
  const Localisations found = localise(survey);
  std::map<RankPair, std::set<std::uint32_t>> retested;
  for (const Visit& visit : survey.visits) {
    if (ran_alone({&visit})) retested[ordered_pair(visit.from, visit.to)].insert(visit.round);
  }
  RetestQueue queue;
  for (const Localisation* each : {&found.delivery, &found.speed}) {
    for (const Culprit& culprit : each->culprits) queue_retests_of(survey, culprit, queue);
    std::map<RankPair, std::size_t> unexplained;
    for (const Trial& trial : each->unexplained)
      ++unexplained[ordered_pair(trial.visit->from, trial.visit->to)];
    for (const auto& [pair, bad] : unexplained) {
      const std::size_t retests = retested[pair].size();
      if (retests < std::min(bad, kRetestsOfAnUnexplainedPair))
        queue.emplace(kMinUrgent + (each == &found.speed ? 1 : 0), pair);
    }
  }
  // Each pair below the floor has one try alone, after the others.
  for (const FloorTest& test : floor_tests(survey).judged) {
    if (test.is_missed() && !test.was_retested)
      queue.emplace(kMinUrgent + 2, ordered_pair(test.visit->from, test.visit->to));
  }
  std::vector<RankPair> pairs;
  std::set<RankPair> listed;
  for (const auto& [urgency, pair] : queue) {
    if (listed.insert(pair).second) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace fabscope::rules
