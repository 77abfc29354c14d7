#include <gtest/gtest.h>

#include "base/text/moment.h"
#include "base/text_file.h"
#include "fuzz/log_targets.h"
#include "importers/logs/literal_finder.h"
#include "importers/logs/reader.h"
#include "importers/logs/stamps.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

std::string any_text_of(const std::vector<std::string>& pieces, std::size_t most) {
  std::string text;
  for (std::size_t count = any_below(most); count > 0; --count) text += pieces[any_below(pieces.size())];
  return text;
}

TEST(LiteralFinder, FindsWhatAPlainSearchDoes) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string> literals{"aaaaaab", "abababab", "bbbbbbbaaab", "baaaaaab"};
    const std::string text = any_text_of({"a", "b", "aaa", "bbb", "abab", "cccccccc"}, 40);
    std::vector<std::size_t> expected;
    for (std::size_t index = 0; index < literals.size(); ++index) {
      if (text.find(literals[index]) != std::string::npos) expected.push_back(index);
    }
    const importers::logs::LiteralFinder finder(literals, any_text_of({"a", "b"}, 20));
    RC_ASSERT(finder.all_in(text) == expected);
    RC_ASSERT((finder.find(text, 0) == std::string::npos) == expected.empty());
  }));
}

TEST(Lines, SkippingKeepsTheMarkedLinesAndTheirNumbers) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = any_text_of({"\n", "\r", "\r\n", "other", "the mark"}, 40);
    const auto marked = [&](bool skips) {
      std::vector<std::uint64_t> numbers;
      Lines lines(text);
      while (const auto line = lines.next()) {
        if (line->find("the mark") != std::string_view::npos) numbers.push_back(lines.number());
        if (skips) lines.skip_to("the mark");
      }
      return numbers;
    };
    RC_ASSERT(marked(true) == marked(false));
  }));
}

TEST(Logs, AnyMixOfMessagesGivesASoundVerdict) {
  const std::string watchdog =
      "[Rank 2] Watchdog caught collective operation timeout: WorkNCCL(OpType=A, "
      "Timeout(ms)=99999999999999999)\n";
  const std::vector<std::string> pieces{
      "\n",
      "\n",
      "\n",
      "\r",
      "\f",
      "\x1b[31m",
      " 3: ",
      "[rank1]: ",
      "[2026-02-28 23:59:59] ",
      "Feb 29 01:00:00 n2 kernel: ",
      "\nn1:10:11 [0] NCCL ",
      "\nn2:20:21 [0] NCCL ",
      "\n[n3:30 :0:30] ",
      "INFO Bootstrap : Using ib0:10.0.0.2<0>\n",
      "INFO comm 0x1 rank 1 nranks 3 cudaDev 0\n",
      "Got completion from peer 10.0.0.2<1> with error 12, opcode 0\n",
      "Got completion from peer n1<1> with error 12, \n",
      "Got completion with error 4, opcode 0\n",
      "NET/IB : Got async event : port error\n",
      "Transport retry count exceeded on mlx5_0:1/IB\n",
      "[rqpn 0x1 rlid 7]\n",
      "KeyError: 'a'\n",
      "srun: error: n2: tasks 0-4294967295: Killed\n",
      "srun: error: Node failure on n[1-2]\n",
      "- Destroy COMPLETE\n",
      watchdog,
      "mpirun noticed that process rank 1 with PID 20 on node n2 exited on signal 6\n",
      "mlx5_core 0000:3b:00.0 ib0: Link down\n",
      "mlx5_core 0000:3b:00.0 ib0: Link up\n",
      "Removed port with GUID:0x1 LID range [7, 7] of node:n2 mlx5_0\n"};
  EXPECT_TRUE(rc::check([&] {
    const std::string text = any_text_of(pieces, 25) + '\n';
    fuzz::logs(mutated(Buffer(text.begin(), text.end())));
  }));
}

std::optional<Time> time_of_line(std::string_view line, std::string_view now) {
  importers::logs::LogReader reader("log");
  reader.feed(line);
  std::vector<model::Problem> problems;
  std::vector<model::Log> logs{reader.finish(problems)};
  importers::logs::complete_times(logs, parse_date(now).value().time);
  return logs.front().first_line.at;
}

TEST(Logs, ZonesAndMissingYears) {
  const auto utc = [](std::string_view text) { return std::optional(parse_date(text).value().time); };
  const auto local = [](std::string_view text) { return std::optional(time_of(parse_date(text).value())); };
  EXPECT_EQ(time_of_line("2025-07-19T13:02:51-0330 n1 kernel: a", "2027-01-02"), utc("2025-07-19 16:32:51"));
  EXPECT_EQ(time_of_line("[1700000000.123456] [n1:4021 :0] a", "2027-01-02"), utc("2023-11-14 22:13:20"));
  EXPECT_EQ(time_of_line("Dec 31 23:00:00 n1 kernel: a", "2027-01-02"), local("2026-12-31 23:00"));
  EXPECT_EQ(time_of_line("Jan  1 23:00:00 n1 kernel: a", "2027-01-02"), local("2027-01-01 23:00"));
  EXPECT_EQ(time_of_line("Feb 29 12:00:00 n1 kernel: a", "2027-01-02"), local("2024-02-29 12:00"));
  EXPECT_EQ(time_of_line("2025-02-30T13:02:51Z n1 kernel: a", "2027-01-02"), std::nullopt);
}

}  // namespace
}  // namespace fabscope::test
