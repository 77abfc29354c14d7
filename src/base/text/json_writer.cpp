#include "base/text/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace fabscope {
namespace {

constexpr bool needs_json_escape(std::uint8_t byte) {
  return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

/// The same for any of eight bytes. Each term sets the high bit of a byte that fails one of the four tests.
bool word_needs_json_escape(const char* bytes) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  const std::uint64_t failed = (word - (' ' * kOnes)) | (word + kOnes) | ((word ^ ('"' * kOnes)) - kOnes) |
                               ((word ^ ('\\' * kOnes)) - kOnes);
  return (failed & (0x80 * kOnes)) != 0;
}

/// Nearly all text is plain, so this looks at a word at a time.
bool is_plain_json_text(std::string_view text) {
  if (text.size() < 8) return std::ranges::none_of(text, needs_json_escape);
  for (std::size_t at = 0; at + 8 < text.size(); at += 8) {
    if (word_needs_json_escape(&text[at])) return false;
  }
  return !word_needs_json_escape(&text[text.size() - 8]);
}

/// Takes one character from the front of `text`. Of a malformed one it takes the bytes that could still have
/// begun a good one, or else one byte, and gives U+FFFD (The Unicode Standard, 3.9 and table 3-7).
char32_t take_code_point(std::string_view& text) {
  constexpr char32_t kReplacement = 0xfffd;
  const auto lead = static_cast<std::uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kReplacement;
  const unsigned following = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and what lies above U+10FFFF.
  unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  char32_t code = lead & (0x3fU >> following);
  for (unsigned count = 0; count < following; ++count) {
    const unsigned byte = text.empty() ? 0U : static_cast<std::uint8_t>(text.front());
    if (byte < lowest || byte > highest) return kReplacement;
    code = (code << 6) | (byte & 0x3f);
    text.remove_prefix(1);
    lowest = 0x80;
    highest = 0xbf;
  }
  return code;
}

void append_json_escaped(TextBuffer& out, std::string_view text) {
  constexpr std::u32string_view kWithShortForm = U"\"\\\b\f\n\r\t";
  constexpr std::string_view kShortForms = "\"\\bfnrt";
  const auto utf16_unit = [&](char32_t unit) { (out << "\\u").hex_digits(unit, 4); };
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    if (code < 0x80 && !needs_json_escape(static_cast<std::uint8_t>(code))) {
      out << static_cast<char>(code);
    } else if (const std::size_t index = kWithShortForm.find(code); index != std::u32string_view::npos) {
      out << '\\' << kShortForms[index];
    } else if (code <= 0xffff) {
      utf16_unit(code);
    } else {
      utf16_unit(0xd800 + ((code - 0x10000) >> 10));
      utf16_unit(0xdc00 + (code & 0x3ff));
    }
  }
}

}  // namespace

JsonWriter& JsonWriter::open(char letter) {
  raw() << letter;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char letter) {
  out_ << letter;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_ << ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::null() {
  raw() << "null";
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw() << '"';
  if (is_plain_json_text(text)) [[likely]] {
    out_ << text;
  } else {
    append_json_escaped(out_, text);
  }
  out_ << '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  const double size = std::abs(number);
  const bool is_fixed = size == 0 || (size >= 1e-4 && size < 1e15);
  std::array<char, 32> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), number,
                                        is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
                              .ptr;
  raw() << std::string_view(digits.data(), end);
  if (is_fixed && size == std::floor(size)) out_ << ".0";
  return *this;
}

void JsonWriter::signed_value(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  raw() << (number < 0 ? "-" : "") << (number < 0 ? -bits : bits);
}

JsonWriter& JsonWriter::end_document() {
  out_ << '\n';
  needs_comma_ = false;
  flush();
  return *this;
}

void JsonWriter::flush() {
  if (!sink_) return;
  sink_(out_.view());
  out_.clear();
}

}  // namespace fabscope
