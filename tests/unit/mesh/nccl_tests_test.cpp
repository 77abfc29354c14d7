#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "fuzz/mesh_targets.h"
#include "importers/nccl_tests/log.h"

namespace fabscope {
namespace {

/// Its largest size runs at `rate` GB/s. `message` comes wherever nccl-tests flushes a row.
std::string nccl_log(unsigned one, unsigned other, unsigned rate, const std::string& message = "") {
  return fmt::format(
      "# nThread 1 nGpus 1 minBytes 2097152 maxBytes 4194304 step: 2(factor)\n"
      "# Rank 0 Group 0 Pid 7 on n{0} device 0 [0x1b] H100\n"
      "# Rank 1 Group 0 Pid 8 on n{1} device 0 [0x1b] H100\n"
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "2097152 524288 float sum -1{3} 9.0 1.00 1.00 0{3} 9.0 1.00 1.00 0\n"
      "4194304 1048576 float sum -1{3} 9.0 {2}.00 {2}.00 0{3} 9.0 {2}.00 {2}.00 0\n"
      "# Out of bounds values : 0 OK\n",
      one, other, rate, message);
}

TEST(NcclTests, MessagesInTheMiddleOfRowsChangeNoFigure) {
  EXPECT_TRUE(rc::check([](std::uint8_t host, std::uint16_t rate, const std::vector<std::uint8_t>& numbers) {
    const std::string message =
        fmt::format("n{}:7:9 [0] NCCL INFO Ring {}\n", host, fmt::join(numbers, ".0 "));
    const std::string text = nccl_log(host, host + 1U, rate, message);
    topology::Reading reading("log", Lines(text));
    importers::logs::LogReader as_job("log");
    const std::vector<model::CollectiveRun> runs = importers::nccl::read_log(reading, as_job).runs;
    std::vector<model::Problem> problems;
    reading.report_to(problems);
    RC_ASSERT(problems.empty() && runs.size() == 1U);
    RC_ASSERT(runs.front().is_of_pair() && runs.front().probe.test == "all_reduce");
    RC_ASSERT(runs.front().bus_bytes_per_second.value_or(-1) == rate * 1e9);
  }));
}

TEST(NcclTests, KeepsItsPromisesOnDamagedLogs) {
  std::string logs;
  for (unsigned one = 0; one < 4; ++one) {
    for (unsigned other = 0; other < one; ++other) logs += nccl_log(one, other, other == 0 ? 10 : 40);
  }
  logs += "n1: Test NCCL failure common.cu:303 'remote process exited or there was a network error / '\n";
  const std::string plan =
      "\fhost,port,switch,port\nn0,mlx5_0,a,1\nn0,mlx5_1,b,1\nn1,mlx5_0,a,2\nn1,mlx5_1,b,2\nn2,mlx5_0,a,3\n";
  EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
    std::mt19937 random(seed);
    std::string text = logs;
    constexpr std::string_view kLetters = "0129 .:*#[]'\n-\x1b";
    for (auto count = random() % 8; count > 0; --count)
      text.replace(random() % text.size(), random() % 40, 1, kLetters[random() % kLetters.size()]);
    fuzz::nccl_tests(as_bytes(seed % 2 == 0 ? text : text + plan));
  }));
}

}  // namespace
}  // namespace fabscope
