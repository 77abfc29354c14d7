#include "base/text/json_writer.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

namespace fabscope::test {
namespace {

std::string as_json(const auto& value) { return JsonWriter().value(value).text(); }

TEST(JsonWriter, PutsCommasBetweenMembersAndElements) {
  JsonWriter json;
  json.begin_object().key("empty").begin_object().end_object().member("none", std::vector<int>());
  json.member("list", std::vector<std::optional<int>>{1, std::nullopt, -3}).member("flag", true);
  json.member("word", "a").member_or_null("blank", "").member_or_null("unknown", false, 7).end_object();
  EXPECT_EQ(
      json.text(),
      R"({"empty":{},"none":[],"list":[1,null,-3],"flag":true,"word":"a","blank":null,"unknown":null})");
}

TEST(JsonWriter, StreamsALineForEachElement) {
  std::vector<std::string> pieces;
  JsonWriter json([&](std::string_view text) { pieces.emplace_back(text); });
  json.array_of_lines(std::vector{1, 2}, [](JsonWriter& out, int number) { out.value(number); })
      .end_document();
  json.null().end_document();
  EXPECT_EQ(pieces, (std::vector<std::string>{"[\n1", ",\n2", "]\n", "null\n"}));
}

TEST(JsonWriter, WritesTheExtremesOfNumbers) {
  EXPECT_EQ(as_json(std::vector{INT64_MIN, INT64_MAX}), "[-9223372036854775808,9223372036854775807]");
  EXPECT_EQ(as_json(UINT64_MAX), "18446744073709551615");
  EXPECT_EQ(as_json(std::uint8_t{65}), "65");
  EXPECT_EQ(as_json(std::vector{0.0, -0.0, 10.0, 0.0001, 0.00001, 1e15 - 1, 1e15, std::nan(""), HUGE_VAL}),
            "[0.0,-0.0,10.0,0.0001,1e-05,999999999999999.0,1e+15,null,null]");
}

TEST(JsonWriter, FractionsReadBackExactly) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 4000; ++round) {
    const double number = round % 2 == 0 ? std::bit_cast<double>(random())
                                         : std::ldexp(static_cast<double>(random()), -(round % 90));
    if (!std::isfinite(number)) continue;
    const auto read = nlohmann::json::parse(as_json(number));
    ASSERT_TRUE(read.is_number_float() && read.get<double>() == number) << as_json(number);
  }
}

TEST(JsonWriter, EscapesTextAsAnIndependentWriterDoes) {
  const auto expect_same = [](const std::string& text) {
    ASSERT_EQ(as_json(text),
              nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  };
  // Each byte at each place of a text that is looked at in words.
  for (std::size_t at = 0; at < 19; ++at) {
    for (int byte = 0; byte < 256; ++byte)
      expect_same(std::string(19, 'a').replace(at, 1, 1, static_cast<char>(byte)));
  }
  // The bytes at which the rules of UTF-8 change.
  constexpr std::string_view kEdges =
      "a\"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff";
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 10, ' ');
    for (char& letter : text) letter = kEdges[random() % kEdges.size()];
    expect_same(text);
  }
}

}  // namespace
}  // namespace fabscope::test
