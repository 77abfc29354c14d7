#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text/key_file.h"
#include "bench/server/allow_list.h"
#include "fuzz/link_targets.h"
#include "unit/generate.h"

namespace fabscope::bench {
namespace {

bool list_holds(const std::string& items, const std::string& host) {
  AllowList list;
  EXPECT_TRUE(list.add(items));
  return list.holds(SocketAddress::resolve(host).value().front().host());
}

TEST(AllowList, HoldsNobodyUntilSomethingIsAdded) {
  EXPECT_FALSE(AllowList().holds(SocketAddress::resolve("127.0.0.1").value().front().host()));
}

TEST(AllowList, TakesWordsAndNetworksAsPeopleTypeThem) {
  EXPECT_TRUE(list_holds("Any", "198.51.100.1"));
  EXPECT_TRUE(list_holds("any", "2001:db8::1"));
  EXPECT_TRUE(list_holds("default, 198.51.100.7", "198.51.100.7"));
  EXPECT_TRUE(list_holds("default, 198.51.100.7", "10.1.2.3"));
  EXPECT_TRUE(list_holds("::ffff:198.51.100.0/120", "198.51.100.7"));
  EXPECT_FALSE(list_holds("198.51.100.7", "198.51.100.6"));
  EXPECT_FALSE(list_holds("198.51.100.7", "10.1.2.3"));
  for (const char* bad : {"", "default,", "node7", "10.0.0.0/33"}) EXPECT_FALSE(AllowList().add(bad)) << bad;
}

Result<std::uint64_t> key_in(std::string_view text) {
  Lines lines(text);
  return read_key(lines, "m_key");
}

TEST(KeyFile, ReadsAKeyAloneOrFromOpenSmsSettings) {
  for (const char* text :
       {"0xfeed", "65261\n", "\xef\xbb\xbf 0XFEED \r\n\r\n", "# ours\n0xfeed # since May\n",
        "guid 0x12\nm_key_lease_period 60\nm_key\t0x000000000000feed\nsm_key 0x1\nlog_prefix\n"})
    EXPECT_EQ(key_in(text), 0xfeedU) << text;
  EXPECT_EQ(key_in("0xffffffffffffffff"), UINT64_MAX);
  EXPECT_EQ(key_in("0"), 0U);
}

TEST(KeyFile, RefusesWhatIsUnclearWithoutRepeatingIt) {
  for (const char* text : {"", "# 7357", "7357beef", "0000000000007357", "0x73570000000000000",
                           "0x7357\n0x7358", "sm_key 0x7357", "m_key=0x7357", "m_key 0x7357 0x1"}) {
    const Result<std::uint64_t> key = key_in(text);
    ASSERT_FALSE(key) << text;
    EXPECT_THAT(key.error().message, testing::Not(testing::HasSubstr("735")));
  }
}

TEST(KeyFile, KeepsItsPromisesOnDamagedText) {
  EXPECT_TRUE(rc::check([] {
    const std::string text =
        *rc::gen::element<std::string>("0xfeedfacecafe\r\n", "# a\nm_key 18\nsm_key 0x1\n");
    fuzz::key_files(test::mutated({text.begin(), text.end()}));
  }));
}

}  // namespace
}  // namespace fabscope::bench
