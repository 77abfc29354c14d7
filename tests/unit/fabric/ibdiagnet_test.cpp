#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <fstream>
#include <random>
#include <sstream>

#include "fuzz/fabric.h"
#include "importers/ibdiagnet/tables.h"
#include "support/importing.h"

namespace fabscope {
namespace {

std::string ibdiagnet_sample(const std::string& suffix) {
  std::ostringstream text;
  text << std::ifstream(FABSCOPE_CAPTURES "/../samples/ibdiagnet/ibdiagnet2." + suffix).rdbuf();
  return text.str();
}

TEST(IbdiagnetFiles, KeepTheirPromisesWhenDamaged) {
  std::string files;
  for (const char* suffix : {"db_csv", "cables", "net_dump", "net_dump_ext"})
    files += ibdiagnet_sample(suffix) + '\f';
  ASSERT_GT(files.size(), 10'000U);
  EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
    constexpr std::string_view kLetters = "0123456789,\":\n x-()";
    std::mt19937 random(seed);
    std::string text = files;
    for (auto count = random() % 40; count > 0; --count)
      text[random() % text.size()] = kLetters[random() % kLetters.size()];
    fuzz::ibdiagnet_files(as_bytes(text));
  }));
}

TEST(IbdiagnetFiles, AreKnownToBeCutWhereverThatIs) {
  for (const char* suffix : {"db_csv", "cables", "net_dump", "net_dump_ext"}) {
    const std::string whole = ibdiagnet_sample(suffix);
    const auto loses_evidence = [&](std::size_t length) {
      topology::Contents contents;
      std::vector<model::Problem> problems;
      test::read_fabric_text("file", std::string_view(whole).substr(0, length), contents, problems);
      return std::ranges::any_of(problems, &model::Problem::loses_evidence);
    };
    EXPECT_FALSE(loses_evidence(whole.size())) << suffix;
    const std::size_t last_line = whole.rfind('\n', whole.size() - 3);
    EXPECT_TRUE(rc::check([&](std::uint32_t seed) {
      RC_ASSERT(loses_evidence(std::mt19937(seed)() % last_line));
    })) << suffix;
  }
}

TEST(IbdiagnetRow, GivesBackTheNumbersThatWereWritten) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint32_t>& numbers) {
    std::string line = R"("a, "b"")";
    for (const std::uint32_t number : numbers)
      line += number % 2 == 0 ? fmt::format(",{}", number) : fmt::format(", {:#010x}", number);
    line += ",N/A,-1,0xfffffffffffffffe";
    std::vector<importers::TableCell> cells;
    importers::split_row(line, ',', cells);
    const importers::TableRow row(line, cells);
    RC_ASSERT(row.size() == numbers.size() + 4 && row.text(0) == R"(a, "b")");
    for (std::size_t index = 0; index < numbers.size(); ++index)
      RC_ASSERT(row.number(index + 1) == numbers[index]);
    for (std::size_t index = numbers.size() + 1; index < row.size(); ++index) RC_ASSERT(!row.number(index));
    RC_ASSERT(!row.bad_column);
  }));
}

}  // namespace
}  // namespace fabscope
