#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text/host_list.h"
#include "fuzz/verdict_targets.h"
#include "verdict/policy/files.h"
#include "verdict/slurm/nodes.h"

namespace fabscope::test {
namespace {

std::vector<std::string> numbered_hosts(const std::set<std::uint8_t>& numbers) {
  std::vector<std::string> names;
  names.reserve(numbers.size());
  for (const unsigned number : numbers) names.push_back(fmt::format("gpu{:03}", number));
  return names;
}

TEST(Slurm, SinfoReadsAlikeWithAndWithoutHostLists) {
  EXPECT_TRUE(rc::check([](std::set<std::uint8_t> numbers, bool is_folded) {
    numbers.insert(7);
    const std::vector<std::string> names = numbered_hosts(numbers);
    const auto separator = *rc::gen::element<std::string>(" ", "\t", "|", "   ");
    const auto end = *rc::gen::element<std::string>("\n", "\r\n", " \n\n");
    std::string text;
    for (const std::string& list : is_folded ? std::vector{host_list(names)} : names)
      text += fmt::format("{1}{0}Drained*{0}fabscope mesh slow-host/x is slow{2}", separator, list, end);
    Lines lines(text);
    const verdict::SlurmNodes nodes = verdict::read_sinfo(lines).value();
    RC_ASSERT(nodes.size() == names.size());
    for (const std::string& name : names) {
      RC_ASSERT(nodes.at(name).is_drained());
      RC_ASSERT(nodes.at(name).own_reason().value_or(verdict::OwnReason{}).finding_id == "slow-host/x");
    }
  }));
}

TEST(Slurm, AHostListFileGivesItsHostsHoweverTheyAreParted) {
  EXPECT_TRUE(rc::check([](const std::set<std::uint8_t>& numbers) {
    const std::vector<std::string> names = numbered_hosts(numbers);
    std::string text;
    for (const std::string& name : names)
      text += name + *rc::gen::element<std::string>(",", "\r\n", "; ", " # off\n", "\t");
    Lines lines(text);
    RC_ASSERT(verdict::read_host_list_file(lines).value() == names);
  }));
}

TEST(Slurm, AnyTextStaysInsideAReason) {
  EXPECT_TRUE(rc::check([](const std::string& text) { fuzz::slurm_files(as_bytes(text)); }));
}

}  // namespace
}  // namespace fabscope::test
