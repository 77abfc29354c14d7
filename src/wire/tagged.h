// Records that can gain members without breaking an older reader.
//
// A record is a run of members: a tag byte, a 32-bit length and a value. A reader skips the tags that it
// does not know, and leaves at their defaults those that it does not find. Numbers take eight bytes, a
// list repeats its tag, and everything is little-endian.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/time.h"

namespace fabscope::wire::tagged {

/// Specialise it with `static void list(auto& record, auto&& member)`, which calls `member(tag, record.x)`
/// for each member. For an enumeration, give `kLast` instead: a later value is read as the first.
template <typename T>
struct Members;

inline constexpr std::size_t kHeaderSize = 5;
/// Bounds the memory that a short input can ask for.
inline constexpr std::size_t kLongestList = 16384;

using Buffer = std::vector<std::uint8_t>;

template <typename T>
concept Scalar = std::unsigned_integral<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

/// Appends one member.
template <typename T>
void write(Buffer& out, std::uint8_t tag, const T& value) {
  if constexpr (Optional<T>) {
    if (value) write(out, tag, *value);
  } else if constexpr (List<T>) {
    for (const auto& element : value) write(out, tag, element);
  } else if constexpr (std::same_as<T, Duration>) {
    write(out, tag, static_cast<std::uint64_t>(value.count()));
  } else {
    const std::size_t start = out.size() + kHeaderSize;
    out.resize(start + (Scalar<T> ? 8 : 0));
    if constexpr (Scalar<T>) {
      put_bytes(&out[start], static_cast<std::uint64_t>(value), std::endian::little);
    } else if constexpr (std::ranges::range<T>) {
      out.insert(out.end(), value.begin(), value.end());
    } else {
      Members<T>::list(value, [&](std::uint8_t inner, const auto& member) { write(out, inner, member); });
    }
    out[start - kHeaderSize] = tag;
    put_bytes(&out[start - 4], static_cast<std::uint32_t>(out.size() - start), std::endian::little);
  }
}

/// The length of the value that follows a header.
inline std::size_t length_in(Bytes header) { return load<std::uint32_t>(&header[1], std::endian::little); }

template <Scalar T>
[[nodiscard]] bool read_scalar(Bytes bytes, T& value) {
  if (bytes.size() != 8) return false;
  const auto number = load<std::uint64_t>(bytes.data(), std::endian::little);
  if constexpr (std::is_enum_v<T>) {
    value = number <= static_cast<std::uint64_t>(Members<T>::kLast) ? static_cast<T>(number) : T{};
    return true;
  } else {
    value = static_cast<T>(number);
    return static_cast<std::uint64_t>(value) == number;
  }
}

/// Reads a member's value. False if it is cut short or does not fit its type. A duration must be under a
/// year, so that sums of them cannot overflow.
template <typename T>
[[nodiscard]] bool read(Bytes bytes, T& value) {
  if constexpr (Optional<T>) {
    return read(bytes, value.emplace());
  } else if constexpr (List<T>) {
    return value.size() < kLongestList && read(bytes, value.emplace_back());
  } else if constexpr (std::same_as<T, Duration>) {
    constexpr auto kYear = static_cast<std::uint64_t>(Duration(std::chrono::years(1)).count());
    std::uint64_t count = 0;
    if (!read_scalar(bytes, count) || count > kYear) return false;
    value = Duration(count);
    return true;
  } else if constexpr (Scalar<T>) {
    return read_scalar(bytes, value);
  } else if constexpr (std::same_as<T, std::string>) {
    value = as_text(bytes);
    return true;
  } else if constexpr (std::ranges::range<T>) {
    std::ranges::copy(up_to(bytes, value.size()), value.begin());
    return bytes.size() == value.size();
  } else {
    bool sound = true;
    while (sound && bytes.size() >= kHeaderSize && length_in(bytes) <= bytes.size() - kHeaderSize) {
      const Bytes content = bytes.subspan(kHeaderSize, length_in(bytes));
      Members<T>::list(value, [&](std::uint8_t tag, auto& member) {
        if (tag == bytes[0]) sound = read(content, member);
      });
      bytes = bytes.subspan(kHeaderSize + content.size());
    }
    return sound && bytes.empty();
  }
}

}  // namespace fabscope::wire::tagged
