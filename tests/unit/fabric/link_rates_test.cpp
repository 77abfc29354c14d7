// What ports say that they support, from their PortInfo to the verdict.
#include "unit/fabric/probing.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(LinkRate, MayBeStatedInBitsPerSecondWithOrWithoutLanes) {
  model::LinkRate rate = model::LinkRate::parse("400Gb/s");
  EXPECT_EQ(rate, model::LinkRate::of_whole_link(400));
  rate.lanes = 8;
  EXPECT_EQ(rate.text(), "400Gb/s");
  EXPECT_EQ(rate.bits_per_second(), 400'000'000'000U);
  EXPECT_TRUE(model::LinkRate::parse("4xHDR").slower_than(rate));
  EXPECT_FALSE(model::LinkRate::parse("4xNDR").slower_than(rate));
}

class LinkRates : public Probing {
 protected:
  /// As a real Quantum-2 has it: 1X, 2X and 4X; SDR, QDR, and FDR to NDR; all enabled; and at 4xNDR.
  LinkRates() {
    subnet.link(edge, 4, spine, 7);
    for (const int node : {us, edge, second, third, spine}) {
      for (FakeSubnet::Port& port : subnet[node].ports) {
        if (port.peer >= 0) port.info = {{29, 19}, {30, 19}, {32, 0x54}, {35, 0x45}, {62, 0x8f}, {63, 0x0f}};
      }
    }
  }

  /// At both ends of the cable in that port of `edge`.
  void set(unsigned port, std::size_t offset, std::uint8_t byte) {
    FakeSubnet::Port& near = subnet[edge].ports[port];
    near.info[offset] = subnet[near.peer].ports[near.peer_port].info[offset] = byte;
  }

  std::vector<std::string> judged() {
    discover();
    return findings();
  }

  int spine = subnet.add(FakeSubnet::switch_node, "spine", 8);
};

TEST_F(LinkRates, AreReadFromBothEndsOfEveryCable) {
  EXPECT_THAT(judged(), IsEmpty());
  for (const model::PortRef port : probe->fabric().ports()) {
    const model::Port& read = probe->fabric()[port];
    EXPECT_EQ(read.supported.text(), read.peer ? "1x 2x 4x SDR QDR FDR EDR HDR NDR" : "");
    EXPECT_EQ(read.enabled, read.supported);
  }
}

TEST_F(LinkRates, ALinkIsJudgedByItsLesserEnd) {
  set(4, 31, 16);
  EXPECT_THAT(judged(), ElementsAre("warning link-degraded"));
  subnet[spine].ports[7].info[30] = 17;
  EXPECT_THAT(judged(), IsEmpty());
}

TEST_F(LinkRates, XdrCountsOnlyWhereTheMaskOfPortZeroPromisesIt) {
  set(4, 56, 0x09);
  EXPECT_THAT(judged(), IsEmpty());
  for (const int node : {edge, spine}) {
    subnet[node].capabilities |= 0x8000;
    subnet[node].ports[0].info = {{60, 0x08}};
  }
  ASSERT_THAT(judged(), ElementsAre("warning link-degraded"));
  EXPECT_THAT(verdict.findings[0].summary, testing::EndsWith("should run at 4xXDR"));
  set(4, 56, 0x29);
  EXPECT_THAT(judged(), IsEmpty());
}

TEST_F(LinkRates, ExtendedSpeedsThatAreSwitchedOffAreACap) {
  set(2, 62, 0x0f);
  EXPECT_THAT(judged(), ElementsAre("warning link-degraded"));
  subnet[edge].ports[2].info[63] = 30;
  EXPECT_THAT(judged(), ElementsAre("info link-degraded"));
}

}  // namespace
}  // namespace fabscope::test
