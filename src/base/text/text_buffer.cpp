// Numbers are turned into eight digits at once, in one word and without a branch. std::to_chars
// branches on the length, which varies from packet to packet, and took half of `decode`'s time.
#include "base/text/text_buffer.h"

#include <array>

#include "base/bytes.h"

namespace fabscope {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101;
constexpr std::uint64_t kZeros = '0' * kEachByte;
constexpr std::uint64_t kEightDigits = 100'000'000;

/// The digits of a value below 10^8, one a byte, the most significant in the low byte. Each step
/// splits every lane in two, dividing by a multiplication that is exact in the lane's range.
constexpr std::uint64_t spread_decimal(std::uint64_t value) {
  const std::uint64_t fours = (value / 10'000) | (value % 10'000 << 32);
  const std::uint64_t hundreds = ((fours * 10'486) >> 20) & 0x0000007f0000007f;
  const std::uint64_t twos = hundreds | ((fours - (100 * hundreds)) << 16);
  const std::uint64_t tens = ((twos * 103) >> 10) & 0x000f000f000f000f;
  return tens | ((twos - (10 * tens)) << 8);
}

/// The eight hexadecimal letters of a value, the most significant in the low byte.
constexpr std::uint64_t hex_letters(std::uint32_t value) {
  std::uint64_t nibbles = value;
  nibbles = (nibbles | (nibbles << 16)) & 0x0000ffff0000ffff;
  nibbles = (nibbles | (nibbles << 8)) & 0x00ff00ff00ff00ff;
  nibbles = swap_bytes((nibbles | (nibbles << 4)) & 0x0f0f0f0f0f0f0f0f);
  const std::uint64_t above_nine = ((nibbles + (6 * kEachByte)) >> 4) & kEachByte;
  return nibbles + kZeros + (above_nine * ('a' - '9' - 1));
}

constexpr unsigned significant(std::uint64_t digits) {
  return 8 - (static_cast<unsigned>(std::countr_zero(digits | (std::uint64_t{1} << 56))) / 8);
}

/// For each byte value its digits and a dot, and in the high half how many letters that is.
constexpr auto kOctets = [] {
  std::array<std::uint64_t, 256> octets{};
  for (unsigned value = 0; value < octets.size(); ++value) {
    const unsigned count = significant(spread_decimal(value));
    octets.at(value) = ((spread_decimal(value) + kZeros) >> (64 - (8 * count))) |
                       (std::uint64_t{'.'} << (8 * count)) | (std::uint64_t{count + 1} << 32);
  }
  return octets;
}();

void put(char* at, std::uint64_t letters) {
  put_bytes(reinterpret_cast<std::uint8_t*>(at), letters, std::endian::little);
}

}  // namespace

void TextBuffer::grow(std::size_t count) {
  capacity_ = 2 * (size_ + count);
  storage_.resize(capacity_);
}

void TextBuffer::last_of(std::uint64_t letters, unsigned count) {
  put(room(8), letters >> (64 - (8 * count)));
  size_ += count;
}

void TextBuffer::decimal(std::uint64_t value) {  // NOLINT(misc-no-recursion): at most three deep
  if (value >= kEightDigits) [[unlikely]] {
    decimal(value / kEightDigits);
    last_of(spread_decimal(value % kEightDigits) + kZeros, 8);
    return;
  }
  const std::uint64_t digits = spread_decimal(value);
  last_of(digits + kZeros, significant(digits));
}

void TextBuffer::hex_digits(std::uint64_t value, unsigned digits) {
  digits = std::clamp(digits, (static_cast<unsigned>(std::bit_width(value | 1)) + 3) / 4, 16U);
  if (digits > 8) last_of(hex_letters(static_cast<std::uint32_t>(value >> 32)), digits - 8);
  last_of(hex_letters(static_cast<std::uint32_t>(value)), std::min(digits, 8U));
}

void TextBuffer::seconds(std::int64_t nanoseconds) {
  if (nanoseconds < 0) *this << '-';
  const auto magnitude = static_cast<std::uint64_t>(nanoseconds < 0 ? -nanoseconds : nanoseconds);
  decimal(magnitude / (10 * kEightDigits));
  *this << '.' << static_cast<char>('0' + (magnitude / kEightDigits % 10));
  last_of(spread_decimal(magnitude % kEightDigits) + kZeros, 8);
}

void TextBuffer::dotted_quad(std::uint32_t value) {
  char* const start = room(24);
  std::size_t length = 0;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) {
    const std::uint64_t octet = kOctets[(value >> shift) & 0xff];
    put(start + length, octet);
    length += octet >> 32;
  }
  size_ += length - 1;
}

}  // namespace fabscope
