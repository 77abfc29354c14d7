// Which of the kernel's lines a snapshot keeps.
#include "importers/logs/kernel_excerpt.h"

#include "fuzz/collect_targets.h"
#include "importers/logs/reader.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

constexpr Time kKernelStart = time_from(1'741'676'700, 0);
constexpr std::string_view kLinkDownRecord =
    "6,812,5140900,-;mlx5_core 0000:3b:00.0 eth0: Link down\n SUBSYSTEM=pci\n";
constexpr std::string_view kXidRecord =
    "4,9,7,-,caller=T5;NVRM: Xid (PCI:0000:17:00): 31, pid=5, name=secret-model, Ch 8\n";

std::vector<std::string> excerpt_of(const std::vector<std::string>& records) {
  importers::logs::KernelExcerpt excerpt(kKernelStart, kKernelStart + 1h);
  for (const std::string& record : records) excerpt.add(record);
  return excerpt.lines();
}

TEST(KernelExcerpt, ItsLinesAreDatedAndTheLogReaderReadsThem) {
  const std::vector<std::string> lines = excerpt_of({std::string(kXidRecord), std::string(kLinkDownRecord)});
  ASSERT_THAT(lines, ElementsAre("2025-03-11T07:05:00,000007+00:00 NVRM: Xid (PCI:0000:17:00): 31,",
                                 "2025-03-11T07:05:05,140900+00:00 mlx5_core 0000:3b:00.0 eth0: Link down"));
  importers::logs::LogReader reader("log");
  for (const std::string& line : lines) reader.feed(line + '\n');
  std::vector<model::Problem> problems;
  const model::Log log = reader.finish(problems);
  ASSERT_EQ(log.system.size(), 2U);
  EXPECT_EQ(log.system[0].sign, model::Sign::xid);
  EXPECT_EQ(log.system[1].sign, model::Sign::carrier_lost);
  EXPECT_EQ(log.system[1].first.at, kKernelStart + 5s);
}

TEST(KernelExcerpt, NothingOfUsersIsKept) {
  EXPECT_THAT(excerpt_of({"12,1,1,-;mlx5_core 0000:3b:00.0 eth0: Link down",
                          "5,2,1,-;Linux version 6.12.0 (ann@example.org)",
                          "6,3,1,-;Kernel command line: hunter2 ib0: Lost carrier",
                          "5,4,1,-;audit: type=1400 name=\"/home/ann/ib0: Lost carrier\"",
                          "3,5,1,-;Out of memory: Killed process 77 (train.py)",
                          "6,6,1,-;train[77]: segfault at 0 ip 0 sp 0 error 4", "6,7,1,-;System is rebooting",
                          "6,8,1,-;usb 1-1: new device", "mlx5_core 0000:3b:00.0 eth0: Link down"}),
              IsEmpty());
}

TEST(KernelExcerpt, TheNewestLinesAreKeptAndCut) {
  std::vector<std::string> records;
  for (std::uint64_t second = 3400; second <= 3700; ++second)
    records.push_back(
        fmt::format("4,1,{},-;mlx5_core 0000:3b:00.0: High temperature {:x<999}", second * 1'000'000, ""));
  const std::vector<std::string> lines = excerpt_of(records);
  ASSERT_EQ(lines.size(), 200U);
  EXPECT_THAT(lines.front(), HasSubstr("T08:03:21,"));
  EXPECT_THAT(lines.back(), HasSubstr("T08:05:00,"));
  EXPECT_EQ(lines.back().size(), 400U);
}

TEST(KernelExcerpt, DamagedRecordsAreReadSafely) {
  EXPECT_TRUE(rc::check([] {
    for (const std::string_view record : {kLinkDownRecord, kXidRecord})
      fuzz::kernel_records(mutated({record.begin(), record.end()}));
  }));
}

}  // namespace
}  // namespace fabscope::test
