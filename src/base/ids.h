// What a fabric calls its nodes and ports.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

/// Zero, which no device has, stands for unknown.
struct Guid {
  /// Hexadecimal digits after "0x", or exactly 16 with or without colons between groups.
  static std::optional<Guid> parse(std::string_view text);

  /// "0x" and 16 digits.
  [[nodiscard]] std::string text() const;
  explicit constexpr operator bool() const { return value != 0; }
  constexpr auto operator<=>(const Guid&) const = default;

  std::uint64_t value = 0;
};

/// 16 bits on InfiniBand and up to 24 on Omni-Path. Zero is a port that has been given none.
struct Lid {
  static constexpr std::uint32_t kLastUnicast = 0xbfff;

  /// "17", "0x11" or "lid:17", but no number as long as a GUID.
  static std::optional<Lid> parse(std::string_view text);

  explicit constexpr operator bool() const { return value != 0; }
  constexpr auto operator<=>(const Lid&) const = default;

  std::uint32_t value = 0;
};

/// `--device NAME[:PORT]`. What is left empty is for the command to choose.
struct DeviceChoice {
  [[nodiscard]] std::string text() const { return port ? name + ':' + std::to_string(*port) : name; }

  std::string name;
  std::optional<unsigned> port;
};

}  // namespace fabscope

template <>
struct std::hash<fabscope::Guid> {
  std::size_t operator()(fabscope::Guid guid) const noexcept { return guid.value; }
};
