// Builds lines of text quickly enough to print one for every packet.
#pragma once

#include <algorithm>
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
  void clear() { size_ = 0; }

  [[gnu::always_inline]] TextBuffer& operator<<(char letter) {
    *room(1) = letter;
    ++size_;
    return *this;
  }

  [[gnu::always_inline]] TextBuffer& operator<<(std::string_view text) {
    std::copy_n(text.data(), text.size(), room(text.size()));
    size_ += text.size();
    return *this;
  }

  template <std::unsigned_integral Number>
  TextBuffer& operator<<(Number number) {
    decimal(number);
    return *this;
  }

  TextBuffer& operator<<(Hex hex) {
    *this << "0x";
    hex_digits(hex.value, hex.digits);
    return *this;
  }

  /// At least `digits` digits, with no prefix.
  void hex_digits(std::uint64_t value, unsigned digits);
  /// Nanoseconds as seconds with nine decimals.
  void seconds(std::int64_t nanoseconds);
  /// "192.0.2.1"
  void dotted_quad(std::uint32_t value);

 private:
  void decimal(std::uint64_t value);
  /// Appends the last `count` of eight letters, the first of which is the word's low byte.
  void last_of(std::uint64_t letters, unsigned count);

  /// Where `count` more bytes may be written.
  [[gnu::always_inline]] char* room(std::size_t count) {
    if (size_ + count > capacity_) [[unlikely]] {
      grow(count);
    }
    return storage_.data() + size_;
  }
  void grow(std::size_t count);

  std::vector<char> storage_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace fabscope
