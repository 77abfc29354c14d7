// Error counters that a port has in two forms, and those that are full.
#include "collect/mgmt/ib/dual_counter.h"
#include "topology/snapshot.h"
#include "unit/fabric/probing.h"

namespace fabscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::uint64_t kFull = 0xffff;

/// What a reader of the totals concludes, from each pair of narrow and wide values to the next.
std::vector<std::uint64_t> deltas_of(
    const std::vector<std::pair<std::uint64_t, std::optional<std::uint64_t>>>& readings) {
  mgmt::DualCounter counter;
  std::vector<std::uint64_t> deltas;
  for (const auto& [narrow, wide] : readings) {
    const std::uint64_t before = counter.total();
    counter.take({narrow, narrow == kFull, wide});
    deltas.push_back(model::delta(before, counter.total()));
  }
  deltas.erase(deltas.begin());
  return deltas;
}

TEST(DualCounter, FollowsWhicheverFormCounts) {
  EXPECT_THAT(deltas_of({{55, 0}, {57, 0}, {57, 0}}), ElementsAre(2, 0));
  EXPECT_THAT(deltas_of({{65'000, 65'000}, {kFull, 70'000}, {kFull, 70'001}}), ElementsAre(5000, 1));
  EXPECT_THAT(deltas_of({{kFull, 10}, {kFull, 15}, {kFull, 70'015}, {kFull, 70'016}}),
              ElementsAre(5, 70'000, 1));
}

TEST(DualCounter, AClearOfOneFormOrBothIsNoDelta) {
  EXPECT_THAT(deltas_of({{500, 1000}, {500, 0}, {503, 3}, {0, 3}, {1, 4}}), ElementsAre(0, 3, 0, 1));
  EXPECT_THAT(deltas_of({{kFull, 90'000}, {0, 90'000}, {2, 90'002}}), ElementsAre(0, 2));
  EXPECT_THAT(deltas_of({{kFull, 90'000}, {kFull, 0}, {kFull, 4}}), ElementsAre(0, 4));
  EXPECT_THAT(deltas_of({{500, 500}, {2, 2}, {3, 3}}), ElementsAre(2, 1));
}

TEST(DualCounter, AnErrorBetweenTheTwoQueriesCountsOnce) {
  EXPECT_THAT(deltas_of({{10, 12}, {12, 12}, {15, 13}, {15, 15}}), ElementsAre(0, 3, 0));
}

TEST(DualCounter, AFormThatIsRefusedForAWhileIsNoDelta) {
  EXPECT_THAT(deltas_of({{kFull, 90'000}, {kFull, {}}, {kFull, 90'000}, {kFull, 90'007}}),
              ElementsAre(0, 0, 7));
  EXPECT_THAT(deltas_of({{kFull, {}}, {kFull, 5}, {kFull, 9}}), ElementsAre(0, 4));
}

class CounterForms : public Probing {
 protected:
  CounterForms() { subnet[edge].second_counter_capabilities = 2; }

  Octets& narrow = counters_of_edge(2, 0x12);
  Octets& wide = counters_of_edge(2, 0x1d);
};

TEST_F(CounterForms, ErrorsThatOnlyTheNarrowFormCountsAreFound) {
  ASSERT_TRUE(discover().sweep());
  poke(narrow, 4, 2, 400);
  ASSERT_TRUE(probe->sweep());
  EXPECT_THAT(findings(), ElementsAre(testing::EndsWith("link-errors")));
  poke(narrow, 4, 2, kFull);
  ASSERT_TRUE(probe->sweep());
  EXPECT_TRUE(read_on_edge(2).is_saturated(counter("symbol_error")));
}

TEST_F(CounterForms, AnImpossibleValueIsRefusedAndSaid) {
  poke(narrow, 8, 2, kFull);
  poke(wide, 96, 8, (1ULL << 63) - 1);
  ASSERT_TRUE(discover().sweep());
  EXPECT_EQ(read_on_edge(2).get(counter("port_rcv_errors")), (1ULL << 63) - 1);

  poke(wide, 96, 8, UINT64_MAX - 39);
  poke(wide, 8, 8, 1ULL << 63);
  ASSERT_TRUE(discover().sweep());
  EXPECT_EQ(read_on_edge(2).get(counter("port_rcv_errors")), kFull);
  EXPECT_EQ(read_on_edge(2).get(counter("port_xmit_bytes")), std::nullopt);
  EXPECT_THAT(findings(), ElementsAre("warning counter-saturated"));
  EXPECT_THAT(topology::snapshot_text(fabric()),
              testing::HasSubstr(R"("refused_counters":["port_xmit_bytes","port_rcv_errors"])"));
  EXPECT_EQ(verdict.coverage.examined["refused_counter_values"], 2);
  EXPECT_THAT(
      verdict.coverage.skipped,
      Contains(testing::Field(&model::SkippedCheck::reason, testing::HasSubstr("PortRcvErrors of edge[2]"))));
}

TEST_F(CounterForms, ATotalOutlastsAFormThatFailsToAnswerAndANewDiscovery) {
  poke(narrow, 4, 2, 500);
  poke(wide, 72, 8, 1000);
  ASSERT_TRUE(discover().sweep());
  subnet.network = [](const Octets& reply) {
    return reply[1] == 4 && reply[17] == 0x1d && reply[65] == 2 ? Arrivals{} : Arrivals{{10us, reply}};
  };
  ASSERT_TRUE(probe->sweep());
  EXPECT_EQ(read_on_edge(2).get(counter("symbol_error")), std::nullopt);
  subnet.network = {};
  poke(wide, 72, 8, 0);
  ASSERT_TRUE(probe->follow(true));
  EXPECT_EQ(read_on_edge(2).get(counter("symbol_error")), 1000);
}

TEST_F(CounterForms, AFullCounterThatHealthyHardwareFillsIsNoWarning) {
  subnet[edge].counter_capabilities |= 0x4000;
  poke(counters_of_edge(2, 0x1f), 140, 4, UINT32_MAX);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), IsEmpty());

  // Discards and constraint errors.
  poke(narrow, 14, 4, UINT32_MAX);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), AllOf(Contains("info counter-saturated"), Each(StartsWith("info"))));
}

TEST_F(CounterForms, AFullCountOfLinkDownsIsANoteOnlyWhereMostHostsRestartOften) {
  poke(narrow, 7, 1, 0xff);
  poke(counters_of_edge(3, 0x12), 7, 1, 63);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), Contains("warning counter-saturated"));

  poke(counters_of_edge(3, 0x12), 7, 1, 64);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), Contains("info counter-saturated"));

  poke(subnet[second].ports[1].attributes[0x1012] = Octets(192), 7, 1, 0xff);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), Contains("warning counter-saturated"));
}

}  // namespace
}  // namespace fabscope::test
