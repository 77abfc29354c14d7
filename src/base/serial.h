// Sequence numbers that wrap.
#pragma once

#include <cstdint>

namespace fabscope {

/// A sequence number unwrapped onto a line without ends, where plain comparison is right.
using Position = std::int64_t;

template <unsigned Bits>
class Serial {
 public:
  constexpr Serial() = default;
  /// Keeps the low bits, so it also turns a Position back into the number on the wire.
  constexpr explicit Serial(Position position)
      : value_(static_cast<std::uint32_t>(position) & ((1U << Bits) - 1)) {}

  [[nodiscard]] constexpr std::uint32_t value() const { return value_; }

  /// The position with this number that lies closest to `reference`.
  [[nodiscard]] constexpr Position near(Position reference) const {
    constexpr unsigned kUnused = 32 - Bits;
    const std::uint32_t ahead = value_ - static_cast<std::uint32_t>(reference);
    return reference + (static_cast<std::int32_t>(ahead << kUnused) >> kUnused);
  }

  constexpr bool operator==(const Serial&) const = default;

 private:
  std::uint32_t value_ = 0;
};

/// An InfiniBand packet sequence number.
using Psn = Serial<24>;

}  // namespace fabscope
