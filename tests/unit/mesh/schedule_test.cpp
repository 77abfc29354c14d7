#include "mesh/schedule.h"

#include <rapidcheck.h>

#include <numeric>
#include <set>

#include "mesh/conductor.h"
#include "mesh/job/member.h"
#include "unit/expect.h"
#include "unit/mesh/site.h"

namespace fabscope::test {
namespace {

using model::PairResult;
using model::RankPair;

std::vector<std::uint32_t> first_ranks(std::size_t count) {
  std::vector<std::uint32_t> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

bool has_each_rank_once(const mesh::Round& round) {
  std::set<std::uint32_t> busy;
  for (const auto& [one, other] : round) busy.insert({one, other});
  return busy.size() == 2 * round.size();
}

TEST(Schedule, AllPairsMeetOnceInTheFewestRounds) {
  for (std::size_t count = 2; count < 40; ++count) {
    const mesh::Schedule schedule = mesh::all_pairs(first_ranks(count));
    EXPECT_EQ(schedule.size(), count - 1 + (count % 2));
    std::set<RankPair> met;
    for (const mesh::Round& round : schedule) {
      EXPECT_TRUE(round.size() == count / 2 && has_each_rank_once(round));
      met.insert(round.begin(), round.end());
    }
    EXPECT_EQ(met.size(), count * (count - 1) / 2);
  }
}

TEST(Schedule, AnIncastHasEachRankAsATargetOnceAndNoMoreSendersThanAsked) {
  EXPECT_TRUE(rc::check([] {
    const auto count = *rc::gen::inRange<std::size_t>(2, 70);
    const auto senders = *rc::gen::inRange<std::uint32_t>(2, 12);
    std::map<std::uint32_t, std::uint32_t> heard;
    for (const mesh::Round& round : mesh::incast(first_ranks(count), senders)) {
      std::set<std::uint32_t> sending;
      for (const auto& [from, to] : round) {
        RC_ASSERT(sending.insert(from).second);
        RC_ASSERT(++heard[to] <= senders);
      }
    }
    RC_ASSERT(heard.size() == count);
  }));
}

TEST(Schedule, ACoverCrossesEveryLinkAndTellsAnyTwoApart) {
  const Site site(12, 6);
  const topology::Paths paths(&site.fabric, site.mesh.ranks);
  std::vector<std::set<RankPair>> crossers(paths.links().size());
  const mesh::Schedule schedule = mesh::cover(paths, first_ranks(72));
  for (const mesh::Round& round : schedule) {
    EXPECT_TRUE(has_each_rank_once(round));
    for (const RankPair& pair : round) {
      std::vector<topology::Hop> hops;
      paths.round_trip(pair.first, pair.second, hops);
      for (const topology::Hop hop : hops) crossers[hop / 2].insert(pair);
    }
  }
  EXPECT_LT(schedule.size(), 15);
  const std::set distinct(crossers.begin(), crossers.end());
  EXPECT_EQ(distinct.size(), 72 + 12);
  EXPECT_FALSE(distinct.contains({}));
}

TEST(Schedule, RetestsShareNoLink) {
  const Site site(4, 2);
  const std::vector<RankPair> pairs{{0, 2}, {1, 4}, {4, 6}, {0, 1}, {0, 3}};
  EXPECT_EQ(mesh::apart({&site.fabric, site.mesh.ranks}, pairs, 3),
            (mesh::Schedule{{{0, 2}, {4, 6}}, {{1, 4}}, {{0, 1}}}));
  EXPECT_EQ(mesh::apart({nullptr, site.mesh.ranks}, pairs, 2), (mesh::Schedule{{{0, 2}}, {{1, 4}}}));
}

TEST(Schedule, RailsPairOnlyTheSameAdapterOfEachHost) {
  const model::Mesh mesh{.ranks = {{"a", "d0"}, {"a", "d1"}, {"b", "d0"}, {"b", "d1"}}};
  EXPECT_EQ(plan_rounds(mesh, {nullptr, mesh.ranks}, mesh::MeshPlan{"rails"}),
            (mesh::Schedule{{{0, 2}, {1, 3}}}));
}

TEST(Schedule, TooManyResultsAreRefusedBeforeAnyIsPlanned) {
  const Site site(50, 100);
  const auto schedule = plan_rounds(site.mesh, {nullptr, site.mesh.ranks}, mesh::MeshPlan{});
  ASSERT_FALSE(schedule);
  EXPECT_THAT(schedule.error().message, HasSubstr("use --cover"));
}

TEST(Conductor, ARankThatNobodyReachesStopsHoldingUpTheRounds) {
  Site site(4, 5);
  site.mesh.probes.push_back({"rc_lat", 65536});
  const topology::Paths paths(nullptr, site.mesh.ranks);
  const auto run = [&](const mesh::Step& step) {
    for (const auto& [from, to] : step.pairs) {
      site.mesh.results.push_back(
          {.from = from,
           .to = to,
           .outcome = to == 19 ? PairResult::Outcome::unreachable : PairResult::Outcome{}});
    }
    return Result<>{};
  };
  mesh::Progress last;
  ASSERT_TRUE(conduct(site.mesh, paths, mesh::MeshPlan{}, mesh::all_pairs(first_ranks(20)),
                      {run, [] { return mesh::Round(); }, [&](const mesh::Progress& now) { last = now; }}));
  // The first miss is with a rank that has not yet worked either, and so does not count against it.
  EXPECT_EQ(last.failures, 1 + 6);
  EXPECT_EQ(last.results - last.failures, 19 * 18 / 2 * 2);
}

TEST(PairResult, BlamesThePathOnlyForTrafficThatWasLost) {
  using Kind = model::TestFailure::Kind;
  const auto outcome = [](Kind kind, const char* step) {
    const auto result =
        mesh::pair_result({.test = "tcp_lat", .failure = {{.kind = kind, .step = step}}}, 1s, 5s);
    return result ? std::optional(result->outcome) : std::nullopt;
  };
  EXPECT_EQ(outcome(Kind::error, "receiving"), PairResult::Outcome::silent);
  EXPECT_EQ(outcome(Kind::error, "registering memory"), PairResult::Outcome::error);
  EXPECT_EQ(outcome(Kind::interrupted, "receiving"), std::nullopt);
}

}  // namespace
}  // namespace fabscope::test
