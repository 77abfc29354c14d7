// Byte spans, and integers read from them in a stated byte order.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace fabscope {

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

template <std::unsigned_integral T>
constexpr T swap_bytes(T value) {
  if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
  if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
  if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
  return value;
}

/// The caller has checked that `sizeof(T)` bytes lie at `at`. Any alignment will do.
template <std::unsigned_integral T>
T load(const std::uint8_t* at, std::endian order) {
  T value{};
  std::memcpy(&value, at, sizeof value);
  return order == std::endian::native ? value : swap_bytes(value);
}

template <std::unsigned_integral T>
void put_bytes(std::uint8_t* at, T value, std::endian order) {
  if (order != std::endian::native) value = swap_bytes(value);
  std::memcpy(at, &value, sizeof value);
}

/// What follows the first `count` bytes; empty if there are fewer.
inline Bytes after(Bytes bytes, std::size_t count) { return bytes.subspan(std::min(count, bytes.size())); }

/// The first `count` bytes, or all if there are fewer.
inline Bytes up_to(Bytes bytes, std::size_t count) { return bytes.first(std::min(count, bytes.size())); }

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// A fixed-size text field, which ends at its first NUL if it has one.
inline std::string_view padded_text(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

}  // namespace fabscope
