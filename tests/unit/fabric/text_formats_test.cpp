#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>
#include <set>

#include "support/importing.h"
#include "topology/load.h"

namespace fabscope::test {
namespace {

using TextRow = std::vector<std::string>;

topology::Contents contents_of_text(const std::string& text, std::vector<model::Problem>& problems) {
  topology::Contents contents;
  read_fabric_text("file", text, contents, problems);
  return contents;
}

/// In any order of the columns, with any separator and line end, and with or without quotes.
std::string saved_as_sheet(const std::vector<TextRow>& rows) {
  std::vector<std::size_t> order{0, 1, 2, 3, 4};
  std::shuffle(order.begin(), order.end(), std::mt19937(*rc::gen::arbitrary<std::uint32_t>()));
  const auto separator = *rc::gen::element<std::string>(",", ";", "\t", " | ", ", ");
  const auto end = *rc::gen::element<std::string>("\n", "\r\n", "\r", separator + "\n\n");
  const auto quote = *rc::gen::element<std::string>("", "\"");
  std::string text = *rc::gen::element<std::string>("", "\xef\xbb\xbf", "Hall 2" + end);
  for (const TextRow& row : rows) {
    for (const std::size_t column : order)
      text += fmt::format("{0}{1}{0}{2}", quote, row[column], column == order.back() ? end : separator);
  }
  return text;
}

TEST(Plans, GiveEveryRowHoweverTheSheetIsSaved) {
  EXPECT_TRUE(rc::check([](const std::vector<std::array<std::uint8_t, 4>>& numbers) {
    std::vector<TextRow> rows{*rc::gen::element<TextRow>(
        TextRow{"Node A", "Port A", "Node B", "Port B", "Length"},
        TextRow{"SOURCE_DEVICE", "SOURCE_PORT", "DEST_DEVICE", "DEST_PORT", "DEST_RACK"},
        TextRow{"System", "Port", "Peer Node", "Peer Port", "Peer LID"},
        TextRow{"Host", "Host Port", "Switch", "Switch Port", "Cable"})};
    std::vector<std::set<std::string>> written;
    for (const auto& [host, adapter, leaf, port] : numbers) {
      const TextRow& row =
          rows.emplace_back(TextRow{fmt::format("host{}", host), fmt::format("mlx5_{}", adapter),
                                    fmt::format("switch{}", leaf), fmt::format("Port {}", port), "3"});
      written.push_back({row[0] + ' ' + row[1], row[2] + ' ' + row[3]});
    }
    std::vector<model::Problem> problems;
    std::vector<std::set<std::string>> read;
    for (const topology::PlannedCable& cable : contents_of_text(saved_as_sheet(rows), problems).plan)
      read.push_back(
          {cable.ends[0].node + ' ' + cable.ends[0].port, cable.ends[1].node + ' ' + cable.ends[1].port});
    RC_ASSERT(read == written);
    RC_ASSERT(problems.size() == (numbers.empty() ? 1U : 0U));
  }));
}

TEST(SlurmTopologies, ReadAlikeFromTheFileAndFromScontrol) {
  EXPECT_TRUE(rc::check([] {
    const unsigned leaves = *rc::gen::inRange(1U, 6U);
    const unsigned size = *rc::gen::inRange(1U, 400U);
    const bool is_scontrol = *rc::gen::arbitrary<bool>();
    std::vector<std::string> lines{
        fmt::format("SwitchName=top {} Switches=l[1-{}]",
                    is_scontrol ? fmt::format("Level=1 Nodes=n[1-{}]", leaves * size) : "", leaves)};
    for (unsigned leaf = 1; leaf <= leaves; ++leaf)
      lines.push_back(fmt::format("SwitchName=l{} {} Nodes=n[{}-{}]", leaf, is_scontrol ? "Level=0" : "",
                                  ((leaf - 1) * size) + 1, leaf * size));
    std::shuffle(lines.begin(), lines.end(), std::mt19937(size));
    std::vector<model::Problem> problems;
    const topology::Contents contents = contents_of_text(fmt::format("{}", fmt::join(lines, "\n")), problems);
    RC_ASSERT(problems.empty() && contents.fabrics.size() == 1U);
    RC_ASSERT(contents.fabrics.front().cables().size() == std::size_t{leaves} * (size + 1));
  }));
}

TEST(Lines, AreTheSameHoweverTheBytesArrive) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& sizes) {
    const std::string text = "\xef\xbb\xbfone\r\n\x1b[1mtwo\x1b[0m\xc2\xa0words\r\rlast";
    std::size_t at = 0;
    std::size_t reads = 0;
    Lines lines([&](MutableBytes into) -> Result<std::size_t> {
      const std::string part =
          text.substr(at, reads < sizes.size() ? 1 + (sizes[reads++] % 4U) : text.size());
      std::ranges::copy(as_bytes(part), into.begin());
      at += part.size();
      return part.size();
    });
    std::vector<std::string> all;
    while (const auto line = lines.next()) all.emplace_back(*line);
    RC_ASSERT((all == std::vector<std::string>{"one", "two words", "", "last"}));
  }));
}

}  // namespace
}  // namespace fabscope::test
