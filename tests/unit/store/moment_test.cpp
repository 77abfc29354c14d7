#include "base/text/moment.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "base/text/parse.h"

namespace fabscope::test {
namespace {

/// Friday 2027-01-15, 09:00 in Berlin.
constexpr Time kFridayMorning = time_from(1'800'000'000, 0);

class TimesInBerlin : public testing::Test {
 protected:
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
  void TearDown() override {
    unsetenv("TZ");
    tzset();
  }
  // NOLINTEND(concurrency-mt-unsafe)

  static std::string read(std::string_view text, std::optional<Time> start = std::nullopt) {
    const Result<Time> time = parse_moment(text, kFridayMorning, start);
    return time ? moment_text(*time) : time.error().message;
  }
};

TEST_F(TimesInBerlin, AreReadAsSlurmAndTheJournalSpellThem) {
  const std::vector<std::pair<const char*, std::vector<const char*>>> spellings{
      {"2027-01-15T08:00:00Z",
       {"now", "Unknown", "None", " NOW ", "09:00", "@1800000000", "uts1800000000", "1800000000"}},
      {"2027-01-15T06:30:00Z",
       {"90m", "-90min", "1h 30min ago", "1.5 hours ago", "now-90minutes", "now - 5400", "1h30m"}},
      {"2027-01-15T09:00:00Z", {"now+1hour", "+1h", "today 10:00"}},
      {"2027-01-08T08:00:00Z", {"1 week ago", "now-7days", "1w"}},
      {"2027-01-14T23:00:00Z", {"today", "midnight", "01/15", "Jan 15", "Fri"}},
      {"2027-01-15T00:00:00Z", {"today UTC", "00:00Z"}},
      {"2027-01-13T23:00:00Z", {"yesterday", "Thursday"}},
      {"2027-01-15T23:00:00Z", {"tomorrow"}},
      {"2027-01-15T02:00:00Z",
       {"03:00", "3:00:00", "3am", "3:00 AM", "Jan 15 03:00:00", "15 Jan 03:00", "01/15-03:00",
        "01/15/27-03:00:00", "Fri 2027-01-15 03:00:00 CET", "Fri Jan 15 03:00:00 CET 2027",
        "Fri Jan 15 02:00:00 UTC 2027", "2027-01-15T03:00:00"}},
      {"2027-01-14T02:00:00Z", {"yesterday 03:00", "Ystday 03:00", "Thu 03:00", "yesterday 3 am"}},
      {"2027-01-14T21:00:00Z", {"22:00", "10pm"}},
      {"2027-01-14T11:00:00Z", {"noon", "yesterday noon"}},
      {"2026-12-25T02:00:00Z", {"Dec 25 03:00", "12/25-03:00"}},
      {"2026-07-01T01:00:00Z", {"Jul 01 03:00:00", "2026-07-01 03:00 CEST"}}};
  for (const auto& [meant, texts] : spellings) {
    for (const char* text : texts) EXPECT_EQ(read(text), meant) << text;
  }
}

TEST_F(TimesInBerlin, AnEndIsNotPutBeforeItsStart) {
  EXPECT_EQ(read("17:00", kFridayMorning - 1h), "2027-01-15T16:00:00Z");
  EXPECT_EQ(read("17:00", kFridayMorning - 20h), "2027-01-14T16:00:00Z");
}

TEST_F(TimesInBerlin, AnEndWithNoDateIsTheFirstAfterItsStart) {
  const auto end = [](const char* since, const char* until) {
    return read(until, parse_moment(since, kFridayMorning).value());
  };
  EXPECT_EQ(end("yesterday 01:00", "02:00"), "2027-01-14T01:00:00Z");
  EXPECT_EQ(end("22:00", "06:00"), "2027-01-15T05:00:00Z");
  EXPECT_EQ(end("2025-03-10 22:00", "06:00"), "2025-03-11T05:00:00Z");
  EXPECT_EQ(end("2026-03-28 22:00", "06:00"), "2026-03-29T04:00:00Z");
  EXPECT_EQ(end("2025-03-10 22:00", "Tue 06:00"), "2025-03-11T05:00:00Z");
  EXPECT_EQ(end("2024-12-31 22:00", "Jan 1 06:00"), "2025-01-01T05:00:00Z");
  EXPECT_EQ(end("2025-03-10 22:00", "yesterday 06:00"), "2027-01-14T05:00:00Z");
  EXPECT_EQ(end("Dec 22", "Dec 21"), "2026-12-20T23:00:00Z");
}

TEST_F(TimesInBerlin, DigitsAreADateOrSecondsOnlyWhereThatIsClear) {
  EXPECT_EQ(read("20261230"), "2026-12-29T23:00:00Z");
  for (const char* text : {"20261230 03:00", "20261230T0300", "20261230T020000Z", "20261230t03:00:00"})
    EXPECT_EQ(read(text), "2026-12-30T02:00:00Z") << text;
  for (const int seconds : {0, 90, 300, 3600, 86400, 604800})
    EXPECT_EQ(read(std::to_string(seconds)), moment_text(kFridayMorning - (seconds * 1s)));
  EXPECT_EQ(read("1800s"), "2027-01-15T07:30:00Z");
  EXPECT_EQ(read("@2026123003"), "2034-03-16T11:56:43Z");
  for (const char* text : {"0300", "03", "1800", "2026", "202612", "261230", "2026123", "20261330",
                           "30122026", "2026123003", "202612300300", "14.30"})
    EXPECT_FALSE(parse_moment(text, kFridayMorning)) << text;
}

TEST(Ages, TakeMonthsAndYearsButNotTheLetterForEither) {
  EXPECT_EQ(parse_age("6mo").value_or(0s), std::chrono::months(6));
  EXPECT_EQ(parse_age("1y").value_or(0s), std::chrono::years(1));
  EXPECT_EQ(parse_age("2w").value_or(0s), 14 * 24h);
  for (const char* text : {"6m", "6min", "6MIN"}) EXPECT_EQ(parse_age(text).value_or(0s), 6min) << text;
  for (const char* text : {"30", "30 ", "", "200y"}) EXPECT_FALSE(parse_age(text)) << text;
  for (const char* text : {"6M", "6 M", "1y6M", "-6M", "now-6M", "6M ago"})
    EXPECT_FALSE(parse_age(text) || parse_duration(text) || parse_moment(text, kFridayMorning)) << text;
}

TEST_F(TimesInBerlin, WhatIsUnclearIsRefused) {
  for (const char* text : {"", "25:00", "yesterday 3", "now 5", "03:00 EST", "01/02/2027 03:00",
                           "5 parsecs ago", "@", "13/13", "ago"})
    EXPECT_FALSE(parse_moment(text, kFridayMorning)) << text;
}

}  // namespace
}  // namespace fabscope::test
