// Modules and FEC modes, from a live subnet and from a store.
#include "store/recall/recall.h"
#include "store/write/writer.h"
#include "support/scratch_file.h"
#include "unit/fabric/probing.h"

namespace fabscope::test {
namespace {

class Modules : public Probing {
 protected:
  FakeModule& module_in(unsigned port) { return subnet[edge].ports[port].module; }

  const model::ModuleReadings& readings_in(unsigned port) {
    return probe->fabric().physical.at({1, port}).module;
  }

  /// The numbers of the switch's ports whose modules were asked for since the last call.
  std::set<unsigned> ports_asked() {
    std::set<unsigned> ports;
    for (const Octets& mad : std::exchange(subnet.requests, {})) {
      if (mad[1] == 0x81 && mad[17] == 0x32) ports.insert(mad[23]);
    }
    return ports;
  }

  void plug_all() {
    for (unsigned port = 1; port <= 3; ++port) module_in(port) = FakeModule::sff8636();
  }
};

TEST_F(Modules, BothMemoryMapsAreReadWithoutTheirLatchedFlags) {
  module_in(1) = FakeModule::sff8636().set(0, 36, 500);
  module_in(2) = FakeModule::cmis(4).set(0x11, 188, 500);
  module_in(3) = FakeModule::cmis(8);
  ASSERT_TRUE(discover().read_modules(mgmt::kEveryModule));
  for (const unsigned port : {1U, 2U}) {
    const model::ModuleReadings& read = readings_in(port);
    EXPECT_THAT(read.celsius.values, ElementsAre(50));
    EXPECT_EQ(read.celsius.low_alarm, -5);
    EXPECT_THAT(read.volts.values, ElementsAre(3.3));
    EXPECT_THAT(read.bias_milliamps.values, ElementsAre(7, 7, 7, 7));
    EXPECT_EQ(read.bias_milliamps.high_alarm, 12);
    EXPECT_THAT(read.rx_dbm.values, ElementsAre(0, -13.01, 0, 0));
    EXPECT_EQ(read.rx_dbm.low_alarm, -10);
    EXPECT_EQ(read.tx_dbm.low_alarm, -6.99);
    EXPECT_FALSE(read.may_show_other_port);
  }
  EXPECT_TRUE(readings_in(3).may_show_other_port);
  EXPECT_THAT(findings(), ElementsAre("warning module-alarm", "warning module-alarm"));
  for (const Octets& mad : subnet.requests) {
    if (mad[17] != 0x32) continue;
    const unsigned first = mad[65];
    const unsigned end = first + mad[71];
    const auto [flags, after_flags] =
        mad[66] == 0x11 ? std::pair(134U, 154U) : std::pair(3U, mad[23] == 1 ? 22U : 14U);
    EXPECT_TRUE(mad[3] == 1 && (end <= flags || first >= after_flags)) << first;
  }
}

TEST_F(Modules, PagesThatAreMissingOrWrongGiveNoLimits) {
  plug_all();
  module_in(1).set(0, 22, 90 * 256).set(0, 2, 0x0400);
  module_in(2).set(0, 22, 90 * 256).upper.erase(3);
  subnet[third].capabilities |= 0x2000;
  subnet[third].ignores_page_number = true;
  subnet[third].ports[2].module = FakeModule::sff8636();
  ASSERT_TRUE(discover().read_modules(mgmt::kEveryModule));
  EXPECT_THAT(readings_in(1).celsius.values, ElementsAre(90));
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(verdict.coverage.examined.at("module_readings"), 4U);
}

TEST_F(Modules, TheFecModeIsReadWhereThePortClaimsIt) {
  subnet[edge].capabilities |= 0x8000;
  subnet[edge].ports[0].info[61] = 2;
  subnet[edge].ports[2].attributes[0x33] = {0, 0, 0, 1, 0, 14};
  subnet[edge].ports[3].attributes[0x33] = {0, 0, 0, 0, 0, 2};
  ASSERT_TRUE(discover().read_modules(mgmt::kEveryModule));
  EXPECT_EQ((probe->fabric()[{1, 2}].fec), (model::FecMode{model::FecMode::Code::low_latency, true}));
  EXPECT_EQ((probe->fabric()[{1, 3}].fec), model::FecMode{});
  EXPECT_EQ(asked_for(0x81, 0x33), 3);
  // The switch has 250 ports, and no CableInfo.
  EXPECT_EQ(asked_for(0x81, 0x32), 2);
}

TEST_F(Modules, SuspectsComeFirstAndTheRestTakeTurns) {
  plug_all();
  poke(counters_of_edge(3, 0x12), 4, 2, 9);
  ASSERT_TRUE(discover().sweep());
  const mgmt::ModuleBudget one{.time = 1s, .ports = 1, .pause = 10min};
  for (const unsigned port : {3U, 1U, 2U, 4U}) {
    ASSERT_TRUE(probe->read_modules(one));
    EXPECT_THAT(ports_asked(), ElementsAre(port));
  }
  ASSERT_TRUE(probe->read_modules({.time = 1h, .pause = 10min}));
  EXPECT_EQ(ports_asked().size(), 246U);
  ASSERT_TRUE(probe->read_modules(one));
  EXPECT_THAT(ports_asked(), IsEmpty());
  // A cable that was out may be another one now.
  poke(counters_of_edge(2, 0x12), 7, 1, 1);
  ASSERT_TRUE(probe->follow(false));
  ASSERT_TRUE(probe->read_modules(one));
  EXPECT_THAT(ports_asked(), ElementsAre(2));
}

TEST_F(Modules, SlowModulesKeepToTheBudgetAndTheVerdictSaysSo) {
  plug_all();
  discover();
  subnet.network = [](const Octets& reply) { return Arrivals{{190ms, reply}}; };
  subnet.most_smps_in_flight = 0;
  ASSERT_TRUE(probe->read_modules(mgmt::kModulesOfOneCheck));
  EXPECT_LT(subnet.uptime(), 2500ms);
  EXPECT_EQ(subnet.most_smps_in_flight, 1U);
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(verdict.coverage.skipped.back().reason, HasSubstr("at 2 of 6 cable ends"));
}

TEST_F(Modules, ASwitchThatStopsAnsweringCostsOneTimeOut) {
  subnet[edge].capabilities |= 0x2000;
  discover();
  subnet[edge].hung = true;
  ASSERT_TRUE(probe->read_modules(mgmt::kEveryModule));
  EXPECT_LT(subnet.uptime(), 4s);
  EXPECT_THAT(ports_asked(), ElementsAre(1));
}

TEST_F(Modules, ASwitchThatIgnoresCableInfoIsNotAskedAgain) {
  discover();
  subnet.network = [](const Octets& reply) {
    return reply[17] == 0x32 ? Arrivals{} : Arrivals{{10us, reply}};
  };
  ASSERT_TRUE(probe->read_modules(mgmt::kModulesOfOneSweep));
  EXPECT_THAT(ports_asked(), ElementsAre(1));
  ASSERT_TRUE(probe->read_modules(mgmt::kModulesOfOneSweep));
  EXPECT_THAT(ports_asked(), IsEmpty());
}

class StoredModules : public Modules {
 protected:
  /// Gives the size of the store.
  std::uint64_t record(bool reads_modules) {
    discover();
    if (reads_modules) {
      EXPECT_TRUE(probe->read_modules(mgmt::kEveryModule));
    }
    const auto writer = store::Writer::open({file.path()}, "fabric", {}).value();
    store::Moment moment = store::Moment::now();
    moment.time += clock_offset;
    return writer->append(fabric(), true, moment).value().store_bytes;
  }

  std::vector<std::string> alarms(const store::Range& range = {}) {
    store::Reader reader = store::Reader::open({file.path()}).value();
    std::vector<store::HistoryWindow> windows = recall(reader, {"db", range}).value();
    problems = reader.problems();
    model::Evidence evidence;
    windows.at(0).move_into(evidence);
    evidence.set_fabric(std::get<model::Fabric>(windows.at(0).snapshot));
    std::vector<std::string> summaries;
    for (const model::Finding& finding : verdict::diagnose(evidence).findings) {
      if (finding.kind == model::Kind::module_alarm) summaries.push_back(finding.summary);
    }
    return summaries;
  }

  ScratchFile file;
  Duration clock_offset{};
  std::vector<std::string> problems;
};

TEST_F(StoredModules, TheNewestReadingOutlastsSweepsAndRestartsUntilItIsADayOld) {
  plug_all();
  record(false);
  const Time before = std::chrono::system_clock::now();
  module_in(2).set(0, 22, 90 * 256);
  record(true);
  module_in(2).set(0, 22, 85 * 256);
  record(true);
  record(false);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("hot module: 85 C")));
  EXPECT_THAT(alarms({.until = before}), IsEmpty());
  EXPECT_EQ(store::Reader::open({file.path()})
                .value()
                .database.number("SELECT count(*) FROM facts WHERE name LIKE 'module/%'"),
            3);
  clock_offset = 25h;
  record(false);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(StoredModules, AReadingEndsWithItsLink) {
  plug_all();
  module_in(2).set(0, 22, 90 * 256);
  record(true);
  subnet[edge].ports[2].peer = -1;
  record(false);
  subnet[edge].ports[2].peer = second;
  record(false);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(StoredModules, ADamagedReadingIsCounted) {
  plug_all();
  record(true);
  store::Database::open("file:" + file.path(), store::Database::Access::write)
      .value()
      .run("UPDATE facts SET value = 'x' WHERE name LIKE 'module/%:2'");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(problems, ElementsAre(HasSubstr("readings of 1 module")));
}

}  // namespace
}  // namespace fabscope::test
