// Asking a subnet, where the simulator cannot play the part.
#include <numeric>
#include <random>

#include "collect/mgmt/umad.h"
#include "unit/fabric/probing.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST_F(Probing, KeepsWithinTheSafeWindowsAndOnlyReads) {
  for (unsigned port = 4; port <= 250; ++port)
    subnet.link(edge, port, subnet.add(FakeSubnet::adapter, "", 1), 1);
  ASSERT_TRUE(discover().sweep());
  ASSERT_TRUE(probe->read_routes({}));
  EXPECT_EQ(subnet.most_smps_in_flight, 4);
  EXPECT_EQ(subnet.most_others_in_flight, 128);
  EXPECT_EQ(subnet.most_to_one_lid, 2);
  EXPECT_TRUE(std::ranges::all_of(subnet.requests, [](const Octets& mad) {
    return mad[3] == 0x01 || (mad[1] == 0x03 && mad[3] == 0x12);
  }));
}

TEST_F(Probing, CountersAreAskedForOnTheServiceLevelOfTheirPath) {
  subnet[edge].service_level = 1;
  subnet[third].service_level = 5;
  ASSERT_TRUE(discover().sweep());
  ASSERT_TRUE(probe->sweep());
  EXPECT_THAT(probe->fabric().unanswered, IsEmpty());
  EXPECT_FALSE(read_on_edge(3).empty());
  EXPECT_EQ(asked_for(0x03, 0x35), 1);
}

TEST_F(Probing, CountersAreReadAlthoughTheAdministratorIsSilent) {
  subnet.network = [](const Octets& reply) {
    return reply[1] == 0x03 ? Arrivals{} : Arrivals{{10us, reply}};
  };
  ASSERT_TRUE(discover().sweep());
  EXPECT_FALSE(read_on_edge(3).empty());
  EXPECT_LT(subnet.uptime(), 4s);
}

TEST_F(Probing, TheWindowNarrowsWhileQueriesTimeOut) {
  for (std::uint32_t lid = 1000; lid < 1512; ++lid)
    engine.submit({.to = {{lid}},
                   .mad = mgmt::make_mad(1, 4, 1, 1, 1, 0, 256),
                   .then = [](const auto& /*answer*/) {},
                   .retries = 0});
  ASSERT_TRUE(engine.run());
  // Four waits would do at the full window, and the narrowest needs 32.
  EXPECT_GT(subnet.uptime(), 12 * 250ms);
  EXPECT_LT(subnet.uptime(), 32 * 250ms);
}

TEST_F(Probing, LateRepeatedMisdirectedAndLostRepliesChangeNothing) {
  discover();
  const std::vector<std::string> clean = cables();
  std::mt19937 random(1);
  subnet.network = [&](const Octets& reply) -> Arrivals {
    Octets spoilt = reply;
    std::fill(spoilt.begin() + 64, spoilt.end(), 0x55);
    switch (random() % 10) {
      case 0: return {};
      case 1: return {{3s, spoilt}};
      case 2: return {{10us, reply}, {20us, spoilt}};
      case 3: spoilt[17] ^= 1; return {{10us, spoilt}, {20us, reply}};
      case 4: spoilt[23] ^= 1; return {{10us, spoilt}};
      case 5: return {{10us, Octets(7)}, {20us, reply}};
      default: return {{10us, reply}};
    }
  };
  discover();
  EXPECT_THAT(cables(), testing::UnorderedElementsAreArray(clean));
  EXPECT_THAT(probe->fabric().unanswered, IsEmpty());
  EXPECT_GT(engine.counts().strays, 50);
}

TEST_F(Probing, ABusyNodeIsAskedAgain) {
  unsigned replies = 0;
  subnet.network = [&](Octets reply) {
    if (++replies % 3 == 0) reply[5] = 1;
    return Arrivals{{10us, reply}};
  };
  discover();
  EXPECT_EQ(cables().size(), 3);
}

TEST_F(Probing, NeedsTheMKeyOfAProtectedSubnet) {
  subnet.m_key = 0xfeedfacecafe;
  const Result<> refused = mgmt::infiniband_probe(engine, "fake", 0)->discover();
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, HasSubstr("--m-key-file"));
  discover(0xfeedfacecafe);
  EXPECT_EQ(cables().size(), 3);
}

TEST_F(Probing, ReadsNewSpeedsAndShowsUnknownCodesRaw) {
  const int router = subnet.add(FakeSubnet::router, "gateway", 1);
  subnet.link(edge, 4, router, 1);
  subnet.link(edge, 5, second, 2);
  subnet[edge].capabilities |= 0x8000;
  subnet[edge].ports[0].info = {{60, 0x08}};
  subnet[edge].ports[2].info = {{62, 0x80}, {31, 16}};
  subnet[edge].ports[3].info = {{56, 0x20}};
  subnet[edge].ports[4].info = {{62, 0x30}, {31, 32}};
  subnet[edge].ports[5].info = {{62, 0}};
  poke(subnet[edge].ports[5].attributes[0xff90] = Octets(64), 15, 1, 1);
  discover();
  EXPECT_THAT(cables(),
              UnorderedElementsAre("edge[1] <-> us mlx5_0[1] 4xHDR", "edge[2] <-> second mlx5_0[1] 2xNDR",
                                   "edge[3] <-> third mlx5_0[2] 4xXDR",
                                   "edge[4] <-> gateway[1] ?x0x3 (width code 0x20)",
                                   "edge[5] <-> second mlx5_0[2] 4xFDR10"));
}

TEST_F(Probing, ReadsEachCounterInTheWidestFormThatThePortHas) {
  poke(counters_of_edge(2, 0x12), 4, 2, 0xffff);
  poke(counters_of_edge(2, 0x12), 24, 4, 7);
  poke(counters_of_edge(2, 0x1d), 8, 8, 1ULL << 40);
  poke(counters_of_edge(2, 0x1d), 72, 8, 70'000);

  subnet[edge].counter_capabilities = 0;
  ASSERT_TRUE(discover().sweep());
  EXPECT_EQ(read_on_edge(2).get(counter("port_xmit_bytes")), 28);
  EXPECT_EQ(read_on_edge(2).get(counter("port_xmit_wait")), std::nullopt);
  EXPECT_TRUE(read_on_edge(2).is_saturated(counter("symbol_error")));

  subnet[edge].counter_capabilities = 0x1200;
  subnet[edge].second_counter_capabilities = 2;
  ASSERT_TRUE(discover().sweep());
  EXPECT_EQ(read_on_edge(2).get(counter("port_xmit_bytes")), 1ULL << 42);
  EXPECT_EQ(read_on_edge(2).get(counter("symbol_error")), 70'000);
  EXPECT_FALSE(read_on_edge(2).is_saturated(counter("symbol_error")));
}

TEST_F(Probing, BlocksThatFecCannotMendAreErrorsAndThoseItMendsAreNot) {
  subnet[edge].counter_capabilities |= 0x4000;
  // At EDR, where the link does not send such a block again.
  for (const unsigned port : {1U, 2U, 3U}) subnet[edge].ports[port].info = {{62, 0x20}};
  subnet[us].ports[1].info = {{62, 0x20}};
  ASSERT_TRUE(discover().sweep());
  poke(counters_of_edge(2, 0x1f), 140, 4, 9'000'000);
  ASSERT_TRUE(probe->sweep());
  EXPECT_THAT(findings(), IsEmpty());
  poke(counters_of_edge(2, 0x1f), 144, 4, 2);
  poke(counters_of_edge(3, 0x1f), 96, 4, 2);
  ASSERT_TRUE(probe->sweep());
  EXPECT_THAT(findings(), ElementsAre("critical link-errors", "critical link-errors"));
  EXPECT_THAT(verdict.findings[0].evidence[0].text, HasSubstr("FECUncorrectableBlocks increased by 2"));
}

TEST_F(Probing, ACablesSerialNumberIsGivenOnlyIfItsChecksumsHold) {
  const auto seal = [](Octets& page, std::ptrdiff_t first, std::ptrdiff_t last) {
    *(page.begin() + last - 128) =
        static_cast<std::uint8_t>(std::accumulate(page.begin() + first - 128, page.begin() + last - 128, 0));
  };
  Octets qsfp(128, ' ');
  std::ranges::copy(std::string_view("MT2012VS01234"), qsfp.begin() + 196 - 128);
  std::tie(qsfp[0], qsfp[130 - 128], qsfp[146 - 128]) =
      std::tuple<std::uint8_t, std::uint8_t, std::uint8_t>(0x11, 0x23, 2);
  seal(qsfp, 128, 191);
  seal(qsfp, 192, 223);
  Octets osfp(128, ' ');
  std::ranges::copy(std::string_view("MT2340FT00007"), osfp.begin() + 166 - 128);
  std::tie(osfp[0], osfp[202 - 128]) = std::tuple<std::uint8_t, std::uint8_t>(0x19, 15);
  seal(osfp, 128, 222);
  subnet[edge].capabilities |= 0x2000;
  subnet[edge].ports[1].module.upper[0] = qsfp;
  subnet[edge].ports[2].module.upper[0] = osfp;
  ++(subnet[edge].ports[3].module.upper[0] = qsfp)[200 - 128];

  discover();
  ASSERT_TRUE(probe->identify_cables(probe->fabric().cables()));
  const auto identity = [&](unsigned port) {
    const auto& cable = probe->fabric()[{1, port}].cable;
    return cable ? *cable : model::CableIdentity{};
  };
  EXPECT_EQ(identity(1).serial_number, "MT2012VS01234");
  EXPECT_EQ(identity(1).length_meters, 2);
  EXPECT_EQ(identity(2).serial_number, "MT2340FT00007");
  EXPECT_EQ(identity(2).length_meters, 1.5);
  EXPECT_EQ(identity(3).serial_number, "");
}

TEST_F(Probing, NoticesAdaptiveRouting) {
  ASSERT_TRUE(discover().read_routes({}));
  EXPECT_FALSE(probe->fabric().routes_adaptively());
  subnet[edge].ports[0].attributes[0xff20] = {0x80};
  ASSERT_TRUE(probe->read_routes({}));
  EXPECT_TRUE(probe->fabric().routes_adaptively());
}

TEST_F(Probing, AHungNodeIsNamedByItsPortInBoundedTime) {
  subnet[third].hung = true;
  discover();
  EXPECT_THAT(findings(), ElementsAre("warning no-response"));
  EXPECT_THAT(verdict.findings[0].summary, HasSubstr("edge[3]"));
  EXPECT_LT(subnet.uptime(), 4300ms);
}

TEST_F(Probing, ASwitchThatDiesCostsAFewQueriesAndNotOneForEachPort) {
  ASSERT_TRUE(discover().sweep());
  subnet[edge].hung = true;
  subnet.requests.clear();
  ASSERT_TRUE(probe->sweep());
  EXPECT_LT(subnet.requests.size(), 100);
  EXPECT_THAT(findings(), ElementsAre("warning no-response"));
}

TEST_F(Probing, ANodeThatIsSlowToAnswerIsHeardUpToTheLastRetry) {
  Duration delay = 1500ms;
  subnet.network = [&](const Octets& reply) { return Arrivals{{delay, reply}}; };
  subnet[edge].ports.resize(4);
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_FALSE(read_on_edge(3).empty());
  delay = 1700ms;
  EXPECT_FALSE(mgmt::infiniband_probe(engine, "fake", 0)->discover());
}

TEST_F(Probing, NoRetryWaitsLongerThanTheLimit) {
  engine.submit({.to = {{1000}},
                 .mad = mgmt::make_mad(1, 4, 1, 1, 1, 0, 256),
                 .then = [](const auto& /*answer*/) {},
                 .retries = 9});
  ASSERT_TRUE(engine.run());
  EXPECT_EQ(subnet.uptime(), 3s + (6 * mgmt::kLongestRetry) + (10 * 50ms));
}

TEST_F(Probing, ASilentManagerIsCriticalOnlyIfPortsWaitForIt) {
  subnet.network = [](const Octets& reply) {
    return reply[17] == 0x20 ? Arrivals{} : Arrivals{{10us, reply}};
  };
  discover();
  EXPECT_THAT(findings(), ElementsAre("warning subnet-manager"));
  subnet[third].ports[2].info = {{32, 2}};
  discover();
  EXPECT_THAT(findings(), ElementsAre("critical subnet-manager"));
}

TEST_F(Probing, CountersAreAskedForWithTheFullDefaultPKeyWhereverItIs) {
  pkeys = {0x8001, 0x7fff, 0xffff};
  subnet.pkey_index = 2;
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(probe->fabric().unanswered, IsEmpty());
}

TEST_F(Probing, ALimitedMemberBlamesNoNodeForItsSilenceAndSoonStopsAsking) {
  for (unsigned port = 4; port <= 250; ++port)
    subnet.link(edge, port, subnet.add(FakeSubnet::adapter, fmt::format("n{} mlx5_0", port), 1), 1);
  subnet.network = [](const Octets& reply) { return reply[1] == 4 ? Arrivals{} : Arrivals{{10us, reply}}; };
  pkeys = {0x7fff, 0x8001};
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(verdict.status, model::Status::unknown);
  EXPECT_THAT(verdict.coverage.doubts, testing::Contains(HasSubstr("on the subnet manager's host")));
  EXPECT_EQ(asked_for(4, 1), 32 * 8);

  pkeys = {0xffff};
  ASSERT_TRUE(discover().sweep());
  ASSERT_THAT(findings(), ElementsAre("warning no-response"));
  EXPECT_TRUE(verdict.findings[0].may_lie_elsewhere);
}

TEST_F(Probing, OnlyAnAdapterMayLeavePortSelectAtZero) {
  subnet[third].leaves_port_select_at_zero = true;
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), IsEmpty());
  subnet[edge].leaves_port_select_at_zero = true;
  ASSERT_TRUE(discover().sweep());
  EXPECT_THAT(findings(), ElementsAre("warning no-response"));
}

TEST(LocalPorts, AVirtualFunctionIsAskedOnlyIfItIsNamedOrThereIsNothingElse) {
  const mgmt::LocalPort function{
      .device = "mlx5_0", .number = 1, .has_link = true, .is_active = true, .is_virtual_function = true};
  mgmt::LocalPort physical{.device = "mlx5_1", .number = 1, .has_link = true};
  const auto is = [](const char* device) { return testing::Field(&mgmt::LocalPort::device, device); };
  EXPECT_THAT(mgmt::ports_with_subnets({function, physical}), ElementsAre(is("mlx5_1")));
  EXPECT_THAT(mgmt::choose_port({function, physical}, {}).value(), is("mlx5_1"));
  EXPECT_THAT(mgmt::choose_port({function, physical}, {"mlx5_0"}).value(), is("mlx5_0"));
  physical.has_link = false;
  EXPECT_THAT(mgmt::ports_with_subnets({function, physical}), ElementsAre(is("mlx5_0")));
}

TEST_F(Probing, FindsTwoDevicesWithOneGuidAndTwoMasters) {
  const int duplicate = subnet.add(FakeSubnet::adapter, "twin mlx5_0", 2);
  subnet.link(edge, 9, duplicate, 1);
  subnet[duplicate].guid = subnet[second].guid;
  subnet[third].manager_state = 3;
  discover();
  EXPECT_THAT(findings(), ElementsAre("critical subnet-manager", "critical duplicate-id"));
  EXPECT_THAT(verdict.findings[0].hosts, ElementsAre("third", "us"));
  EXPECT_THAT(verdict.findings[1].evidence[0].text, HasSubstr("behind both edge[2] and edge[9]"));
}

}  // namespace
}  // namespace fabscope::test
