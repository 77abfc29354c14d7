#include <rapidcheck.h>

#include <random>

#include "collect/host/state_file.h"
#include "fuzz/host_targets.h"
#include "model/counters/catalogue.h"
#include "model/expected_ports.h"
#include "model/host_memory.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

using model::ExpectedPorts;

std::string expectation_in(std::string_view text) {
  std::vector<ExpectedPorts> groups;
  if (const Result<> added = add_expected_ports(text, groups); !added) return added.error().message;
  std::string all;
  for (const ExpectedPorts& group : groups) all += group.text() + ';';
  return all;
}

TEST(ExpectedPorts, TakesWhatPeopleType) {
  for (const char* text : {"8x400G", "8x400", "8X400Gb/s", " 8 x 400 Gbps ", "8*400GbE", "8×400g", "8x0.4T"})
    EXPECT_EQ(expectation_in(text), "8x400G;") << text;
  EXPECT_EQ(expectation_in("2x100G, 8x400G"), "8x400G;2x100G;");
  EXPECT_EQ(expectation_in("1x2.5G"), "1x2.5G;");
}

TEST(ExpectedPorts, RefusesWhatIsUnclear) {
  EXPECT_THAT(expectation_in("4xNDR"), HasSubstr("may be a link's width or a count"));
  EXPECT_THAT(expectation_in("400x8"), HasSubstr("the wrong way round"));
  EXPECT_THAT(expectation_in("8x50GB/s"), HasSubstr("bytes a second"));
  EXPECT_THAT(expectation_in("8x400M"), HasSubstr("not a unit"));
  EXPECT_THAT(expectation_in("4x400G,4x400G"), HasSubstr("give their total once"));
  EXPECT_THAT(expectation_in("0x400G"), HasSubstr("from 1 to 1,024"));
  EXPECT_THAT(expectation_in("8x400000"), HasSubstr("from 1 to 6,400"));
  for (const char* text : {"", "8", "400G", "8x400G,", "-8x400G"})
    EXPECT_THAT(expectation_in(text), HasSubstr("is not a count of ports")) << text;
}

TEST(ExpectedPorts, AnySpellingOfAnyGroupsReadsBack) {
  EXPECT_TRUE(rc::check([] {
    std::vector<ExpectedPorts> groups;
    std::string text;
    for (const std::uint64_t gigabits : {800U, 400U, 56U, 25U}) {
      if (!groups.empty() && *rc::gen::arbitrary<bool>()) continue;
      groups.push_back({*rc::gen::inRange(1U, 1025U), gigabits * 1'000'000'000});
      text = fmt::format(
          "{}{}{}{}{}", groups.back().count, *rc::gen::element<std::string>("x", "X", " x ", "*"), gigabits,
          *rc::gen::element<std::string>("", "G", "g", " Gb/s", "Gbit/s"), text.empty() ? "" : ',' + text);
    }
    std::vector<ExpectedPorts> read;
    RC_ASSERT(add_expected_ports(text, read).has_value());
    RC_ASSERT(read == groups);
    text[*rc::gen::inRange<std::size_t>(0, text.size())] = *rc::gen::arbitrary<char>();
    fuzz::expected_ports(as_bytes(text));
  }));
}

model::Host host_with_errors(std::uint64_t errors, Time at) {
  const model::HostPort port{.number = 1, .state = "ACTIVE", .counters = {{"symbol_error", errors}}};
  return {.at = at, .adapters = {{.name = "mlx5_0", .ports = {port}}}};
}

/// After a reading every `period`, each with one more error.
host::State state_after(int readings, Duration period) {
  host::State state;
  for (int reading = 0; reading < readings; ++reading) {
    const model::Host host = host_with_errors(static_cast<std::uint64_t>(reading),
                                              time_from(1'799'999'000, 0) + (reading * period));
    state.advance_to({host.at, Time(), "boot"});
    learn_ports(state.memory, host);
    learn_counters(state.memory, host);
  }
  return state;
}

TEST(HostState, FrequentCallersLoseNoErrorAndTheFileStaysSmall) {
  const host::State state = state_after(600, 1s);
  std::uint64_t errors = 0;
  for (const auto& interval : state.memory.ports.at(0).intervals)
    errors += interval.increases.at("symbol_error");
  EXPECT_EQ(errors, 599);
  EXPECT_EQ(state.memory.ports.at(0).intervals.size(), 200);
}

TEST(HostState, AStepOfTheClockIsNoTimeThatPassed) {
  for (const Duration step : {-24h, 0h, 24h}) {
    host::State state = state_after(2, 1s);
    state.clock.booted = state.clock.at - 1h;
    state.advance_to({state.clock.at + 1min + step, state.clock.at - 1h + step, "boot"});
    EXPECT_EQ(state.memory.ports.at(0).age, 1min);
    EXPECT_EQ(state.memory.ports.at(0).counters.at("symbol_error"), 1);
  }
}

TEST(HostState, DamageIsRefusedOrHarmless) {
  const std::string whole = state_text(state_after(4, 1min));
  std::mt19937 random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 3, random() % 12, "0919\t\n-a\"\xff"[random() % 10]);
    EXPECT_NO_THROW(fuzz::host_state(as_bytes(text))) << text;
  }
}

TEST(HostCounters, ANameMeansTheSameOnABondsMember) {
  using model::Role;
  using model::role_of;
  EXPECT_EQ(role_of(model::member_counter("eth0.7", "link_down_events_phy")), Role::link_downs);
  EXPECT_EQ(role_of("tx_global_pause_duration"), Role::pausing_time);
  EXPECT_EQ(role_of("pfc_pri7_rx_duration_us"), Role::paused_time);
  EXPECT_EQ(role_of("tx_fcs_err_frames"), Role::none);
  EXPECT_EQ(role_of("ip4InMcastPkts"), Role::none);
}

}  // namespace
}  // namespace fabscope::test
