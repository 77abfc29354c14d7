#include "importers/hosts_file.h"

#include <rapidcheck.h>

#include "fuzz/verdict_targets.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

importers::HostsFile hosts_in(std::string_view text) {
  Lines lines(text);
  return importers::read_hosts_file(lines).value_or(importers::HostsFile{});
}

TEST(HostsFile, ABadLineCostsOnlyItselfAndIsCounted) {
  const importers::HostsFile file = hosts_in(
      "Rack 1\n10.0.0.300 typo\n10.0.0.1 a-ib a # b\n10.0.0.1 again\n10.0.0.2\nstray words\nfe80::1%ib0 c\n"
      "d,10.0.0.4/24\nlid:5 e");
  EXPECT_EQ(file.names, (model::HostNames{{Address::ipv4(0x0a000001), {"a-ib", "a"}},
                                          {Address::parse("fe80::1").value_or(Address()), {"c"}},
                                          {Address::ipv4(0x0a000004), {"d"}},
                                          {Address::lid(5), {"e"}}}));
  EXPECT_EQ(file.bad_lines, 3U);
  EXPECT_EQ(file.first_bad_line, 2U);
}

TEST(HostsFile, ReadsAlikeHoweverItIsSaved) {
  EXPECT_TRUE(rc::check([](const std::set<std::uint32_t>& numbers, bool name_first, bool has_title) {
    const auto separator = *rc::gen::element<std::string>(" ", "\t", ",", "; ", "\",\"", " | ");
    const auto end = *rc::gen::element<std::string>("\n", "\r\n", "\r", ",,\n\n", " # 10.0.0.1 x\n");
    std::string text = has_title ? "\xef\xbb\xbfOur hosts" + end + "Address" + separator + "Name" + end : "";
    model::HostNames names;
    for (const std::uint32_t number : numbers) {
      const std::string address = Address::ipv4(number).text();
      const std::string name = fmt::format("n{}", number);
      names[Address::ipv4(number)] = {name};
      text +=
          fmt::format("{}{}{}{}", name_first ? name : address, separator, name_first ? address : name, end);
    }
    RC_ASSERT(hosts_in(text).names == names && hosts_in(text).bad_lines == 0U);
  }));
}

TEST(HostsFile, AnyNameStaysTextInAShellAndOnAPage) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& names) {
    std::string text;
    for (std::size_t index = 0; index < names.size(); ++index)
      text += fmt::format("10.0.0.{} {}\n", index, names[index]);
    fuzz::hosts_file(as_bytes(text));
  }));
}

}  // namespace
}  // namespace fabscope::test
