#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <thread>

#include "bench/acceptance.h"
#include "bench/client.h"
#include "bench/counters.h"
#include "bench/protocol/statistics.h"
#include "bench/server/server.h"
#include "bench/session/machine.h"
#include "compat/qperf/text.h"
#include "report/link_test/link_test.h"

namespace fabscope::bench {
namespace {

using model::TestResult;
using testing::ElementsAre;

TEST(Samples, PercentilesAreWithinTheirStatedError) {
  EXPECT_TRUE(rc::check([] {
    auto values = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::uint32_t>>(rc::gen::arbitrary<std::uint32_t>()));
    std::array<Samples, 2> halves;
    for (const std::uint32_t value : values) halves.at(value % 2).add(Duration(value));
    halves[0].add(halves[1]);
    const model::TestLatency latency = halves[0].summary(true).value_or(model::TestLatency{});
    std::ranges::sort(values);
    for (const auto& [found, percent] :
         {std::pair(latency.p50, 50U), {latency.p90, 90U}, {latency.p99, 99U}}) {
      const double exact = values[(((values.size() * percent) + 99) / 100) - 1];
      RC_ASSERT(std::abs(static_cast<double>(found.count()) - exact) <= exact * 0.004);
    }
    RC_ASSERT(latency.min.count() == values.front() && latency.max.count() == values.back());
  }));
}

TEST(Samples, APingPongIsHalved) {
  Samples samples;
  EXPECT_FALSE(samples.summary(false));
  for (const Duration sample : {100ns, 200ns, 900ns}) samples.add(sample);
  const auto latency = samples.summary(false).value_or(model::TestLatency{});
  EXPECT_THAT((std::array{latency.min, latency.p50, latency.mean, latency.max}),
              ElementsAre(50ns, 100ns, 200ns, 450ns));
}

TEST(Figures, BandwidthIsWhatArrivedOverTheLongerTime) {
  TestResult result{.client = {.line_bits_per_second = 8000, .sent = {1000, 10, 0, 1s}},
                    .server = {.version = "1", .line_bits_per_second = 6400, .received = {800, 8, 0, 2s}}};
  add_figures(*find_test("udp_bw"), result);
  EXPECT_EQ(result.bytes_per_second, 400);
  EXPECT_EQ(result.sent_bytes_per_second, 1000);
  EXPECT_EQ(result.messages_per_second, 4);
  EXPECT_EQ(result.line_rate_share, 0.5);
  EXPECT_EQ(result.lost_messages, 2U);
}

TEST(Figures, CountersThatMeanTroubleComeFirstAndResetOnesAreLeftOut) {
  const auto changes = changes_between(
      {{"p",
        {{"port_xmit_data", 1}, {"port_xmit_wait", 1}, {"rx_corrected_bits_phy", 0}, {"symbol_error", 9}}}},
      {{"p",
        {{"port_xmit_data", 5}, {"port_xmit_wait", 3}, {"rx_corrected_bits_phy", 7}, {"symbol_error", 0}}}});
  using testing::FieldsAre;
  EXPECT_THAT(changes, ElementsAre(FieldsAre("p", "port_xmit_wait", 2, testing::HasSubstr("credit")),
                                   FieldsAre("p", "port_xmit_data", 4, ""),
                                   FieldsAre("p", "rx_corrected_bits_phy", 7, "")));
}

TEST(Figures, ProcessorsAreUnknownForATestOfAFewTicks) {
  const auto json = [](Duration real) {
    return report::test_json({.client = {.cpu = {real}}, .server = {.cpu = {real}}});
  };
  EXPECT_THAT(json(5ms), testing::ContainsRegex("busy_processors\": ?null"));
  EXPECT_THAT(json(1s), testing::ContainsRegex("busy_processors\": ?0"));
}

TEST(Acceptance, BitsAndBytesAreNeverGuessed) {
  for (const auto& [text, bytes] : {std::pair("80Gb/s", 1e10),
                                    {"80Gbit/s", 1e10},
                                    {"80Gbps", 1e10},
                                    {"1.5GB/s", 1.5e9},
                                    {"2KiB/s", 2048},
                                    {"1e6B/s", 1e6}})
    EXPECT_EQ(BandwidthLimit::parse(text).value().least, bytes) << text;
  for (const char* text : {"", "90", "10G", "GB/s", "-1GB/s", "10 furlongs"})
    EXPECT_FALSE(BandwidthLimit::parse(text)) << text;
}

TEST(Acceptance, ARangeDoublesAndEndsOnItsLastSize) {
  EXPECT_THAT(parse_sizes("0:5,1KiB").value(), ElementsAre(0, 1, 2, 4, 5, 1024));
  for (const char* text : {"", "1,", "4:2", "1:2:3"}) EXPECT_FALSE(parse_sizes(text)) << text;
}

TEST(Networks, HoldWhatTheirPrefixCovers) {
  const auto holds = [](const char* network, const char* host) {
    return Network::parse(network).value().holds(SocketAddress::resolve(host).value().front().host());
  };
  EXPECT_TRUE(holds("192.0.2.128/25", "192.0.2.255"));
  EXPECT_FALSE(holds("192.0.2.128/25", "192.0.2.127"));
  EXPECT_TRUE(holds("192.0.2.1", "::ffff:192.0.2.1"));
  EXPECT_TRUE(holds("2001:db8::/32", "2001:db8:1::1"));
  EXPECT_FALSE(holds("::/0", "192.0.2.1"));
}

TEST(Conf, NamesProcessorsAsQperfDoes) {
  EXPECT_EQ(describe_processors("model name\t: Intel(R) Xeon(R) CPU  E5-2680 @ 2.70GHz\ncpu MHz\t: 1200\n"),
            "Intel Xeon E5-2680 @ 2.70GHz");
  EXPECT_EQ(describe_processors("model name : A\ncpu MHz : 2649.9\nmodel name : A\n"), "2 Cores: A 2.6GHz");
  EXPECT_EQ(describe_processors("model name : A\nmodel name : B\n"), "2 Cores: Mixed CPUs");
}

/// The expected lines are those that qperf 0.4.11 printed for these counts.
TEST(QperfText, IsQperfsToTheByte) {
  TestResult result{
      .test = "udp_bw",
      .measured = true,
      .client = {.sent = {76'824ULL * 32768, 76'824, 0, 1s}, .cpu = {1s, 40ms, 0s, 1210ms, 0s, 0s, 180ms}},
      .server = {.received = {74'352ULL * 32768, 74'352, 0, 1s},
                 .cpu = {1s, 40ms, 0s, 1220ms, 0s, 0s, 180ms}}};
  add_figures(*find_test(result.test), result);
  using enum compat::QperfParameter::Unit;
  EXPECT_THAT(compat::qperf_lines(result, true, {{"msg_size", size, 32768}, {"time", seconds, 1}},
                                  {.statistics = 2, .times = 2}),
              testing::ElementsAreArray(
                  {"    send_bw           =    2.52 GB/sec", "    recv_bw           =    2.44 GB/sec",
                   "    msg_rate          =    74.4 K/sec",  "    msg_size          =      32 KiB (32,768)",
                   "    time              =       1 sec",    "    send_cost         =     568 ms/GB",
                   "    recv_cost         =     591 ms/GB",  "    send_cpus_used    =     143 % cpus",
                   "    send_cpus_user    =       4 % cpus", "    send_cpus_intr    =      18 % cpus",
                   "    send_cpus_kernel  =     121 % cpus", "    send_real_time    =       1 sec",
                   "    send_cpu_time     =    1.43 sec",    "    send_bytes        =    2.52 GB",
                   "    send_msgs         =  76,824 ",       "    recv_cpus_used    =     144 % cpus",
                   "    recv_cpus_user    =       4 % cpus", "    recv_cpus_intr    =      18 % cpus",
                   "    recv_cpus_kernel  =     122 % cpus", "    recv_real_time    =       1 sec",
                   "    recv_cpu_time     =    1.44 sec",    "    recv_bytes        =    2.44 GB",
                   "    recv_msgs         =  74,352 "}));
}

TEST(Library, RunsATestAgainstAServerInTheSameProcess) {
  Descriptor listener = std::move(Acceptor::listen_on("127.0.0.1", 0).value());
  const Target target{"127.0.0.1", SocketAddress::local_of(listener).port()};
  const std::jthread server([&](const std::stop_token& token) {
    serve(std::move(listener), {}, [](const std::string&) {}, [&] { return token.stop_requested(); });
  });
  for (const char* name : {"tcp_bw", "tcp_lat", "udp_bw", "udp_lat"}) {
    const TestResult result = run_test(target, {.test_number = find_test(name)->number(),
                                                .size = 100,
                                                .duration = 0s,
                                                .count = 70,
                                                .warm_up = 0s,
                                                .streams = 2,
                                                .verify = true});
    EXPECT_EQ(result.failure.value_or(Failure{}).cause, "") << name;
    EXPECT_EQ(result.server.received.bytes, 14'000U) << name;
  }
}

}  // namespace
}  // namespace fabscope::bench
