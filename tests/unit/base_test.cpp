#include <fmt/format.h>

#include <random>

#include "base/histogram.h"
#include "base/serial.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

TEST(Serial, UnwrapsToTheNearestPosition) {
  EXPECT_EQ(Psn(2).near(0xfffffe), 0x1000002);
  EXPECT_EQ(Psn(0xfffffe).near(0x1000002), 0xfffffe);
  EXPECT_EQ(Psn(0xffffff).near(0), -1);
  EXPECT_EQ(Serial<16>(1).near(65535), 65537);
}

TEST(TextBuffer, PrintsNumbersAsTheStandardLibraryDoes) {
  std::mt19937_64 random(1);
  for (unsigned round = 0; round < 20'000; ++round) {
    const std::uint64_t value = round < 1000 ? round : random() >> (round % 64);
    const unsigned digits = 1 + (round % 16);
    TextBuffer out;
    out << value << ' ' << Hex{value, digits};
    ASSERT_EQ(out.view(), fmt::format("{0} 0x{0:0{1}x}", value, digits));
  }
}

TEST(TextBuffer, PrintsSecondsWithNineDecimals) {
  TextBuffer out;
  out.seconds(1'798'199'405'030'332'001);
  (out << ' ').seconds(-5);
  EXPECT_EQ(out.view(), "1798199405.030332001 -0.000000005");
}

TEST(Address, PrintsEachFamilyInItsOwnNotation) {
  EXPECT_EQ(Address::ipv4(0x0aff0063).text(), "10.255.0.99");
  EXPECT_EQ(Address::lid(49152).text(), "lid:49152");
  EXPECT_EQ(Address::mac(0x0180c2000001).text(), "01:80:c2:00:00:01");
  EXPECT_EQ(Address::gid(from_hex("fe800000000000000002c90300001f2d")).text(), "fe80::2:c903:0:1f2d");
  EXPECT_EQ(Address::gid(from_hex("00000000000000000000ffffc0000201")), Address::ipv4(0xc0000201));
}

TEST(Time, PrintsInUtcAndWithAUnit) {
  EXPECT_EQ(rfc3339(time_from(1'709'210'096, 5)), "2024-02-29T12:34:56.000000005Z");
  EXPECT_EQ(readable(time_from(0, 999'999'999)), "1970-01-01 00:00:00.999 UTC");
  EXPECT_EQ(readable(Duration(40'960us)), "41.0 ms");
  EXPECT_EQ(readable(999ns), "999 ns");
}

TEST(Units, AreUnambiguous) {
  EXPECT_EQ(counted(1'234'567, "packet"), "1,234,567 packets");
  EXPECT_EQ(counted(1, "packet"), "1 packet");
  EXPECT_EQ(readable_bytes(999'600), "1.00 MB");
}

TEST(Printable, DisarmsTerminalsAndKeepsAccents) {
  EXPECT_EQ(printable("nœud\x1b[2J\t\n"), R"(nœud\x1b[2J\t\n)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\x9b)");
  EXPECT_EQ(printable("a\xff"), R"(a\xff)");
}

TEST(Histogram, PercentilesAreWithinItsStatedError) {
  std::mt19937_64 random(2);
  std::vector<std::uint64_t> samples(1003);
  Histogram histogram;
  for (std::uint64_t& sample : samples) {
    sample = random() >> (20 + (random() % 44));
    histogram.add(sample);
  }
  std::ranges::sort(samples);
  for (const double fraction : {0.01, 0.5, 0.99, 1.0}) {
    const auto exact =
        static_cast<double>(samples.at(static_cast<std::size_t>(std::ceil(fraction * 1003)) - 1));
    EXPECT_NEAR(static_cast<double>(histogram.percentile(fraction)), exact, exact * 0.016);
  }
  EXPECT_EQ(histogram.max(), samples.back());
}

}  // namespace
}  // namespace fabscope::test
