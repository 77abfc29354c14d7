// Builds lines of text quickly enough to print one for every packet.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <vector>

namespace fabscope {

/// Prints as "0x" and at least `digits` hexadecimal digits.
struct Hex {
  std::uint64_t value = 0;
  unsigned digits = 1;
};

class TextBuffer {
 public:
  [[nodiscard]] std::string_view view() const { return {storage_.data(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

  TextBuffer& operator<<(char letter) {
    *extend(1) = letter;
    return *this;
  }

  TextBuffer& operator<<(std::string_view text) {
    std::ranges::copy(text, extend(text.size()));
    return *this;
  }

  template <std::integral Number>
  TextBuffer& operator<<(Number number) {
    constexpr std::size_t kMostDigits = 20;
    char* start = extend(kMostDigits);
    size_ = static_cast<std::size_t>(std::to_chars(start, start + kMostDigits, number).ptr - storage_.data());
    return *this;
  }

  TextBuffer& operator<<(Hex hex) {
    *this << "0x";
    hex_digits(hex.value, hex.digits);
    return *this;
  }

  /// At least `digits` digits, with no prefix.
  void hex_digits(std::uint64_t value, unsigned digits) {
    digits = std::max(digits, (static_cast<unsigned>(std::bit_width(value)) + 3) / 4);
    char* start = extend(digits);
    for (; digits > 0; value >>= 4) start[--digits] = "0123456789abcdef"[value & 15];
  }

  /// Nanoseconds as seconds with nine decimals.
  void seconds(std::int64_t nanoseconds) {
    if (nanoseconds < 0) *this << '-';
    const auto magnitude = static_cast<std::uint64_t>(nanoseconds < 0 ? -nanoseconds : nanoseconds);
    *this << magnitude / 1'000'000'000;
    // A leading 1 keeps the zeros; the decimal point then takes its place.
    const std::size_t point = size_;
    *this << static_cast<std::uint32_t>((magnitude % 1'000'000'000) + 1'000'000'000);
    storage_[point] = '.';
  }

 private:
  char* extend(std::size_t count) {
    if (size_ + count > storage_.size()) [[unlikely]] {
      grow(count);
    }
    size_ += count;
    return storage_.data() + size_ - count;
  }

  [[gnu::noinline]] void grow(std::size_t count) { storage_.resize(2 * (size_ + count)); }

  std::vector<char> storage_;
  std::size_t size_ = 0;
};

}  // namespace fabscope
