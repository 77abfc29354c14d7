// One counter of one port in one sweep, and how the next reading changes it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/time.h"

namespace fabscope::store {

struct Cell {
  static constexpr std::uint8_t kPresent = 1;
  /// `delta` is known. It is the least by which the counter can have increased.
  static constexpr std::uint8_t kHasDelta = 2;
  static constexpr std::uint8_t kSaturated = 4;
  static constexpr std::uint8_t kReset = 8;
  /// The port was not read, and `total` is from the last sweep that read it.
  static constexpr std::uint8_t kHeld = 16;

  [[nodiscard]] bool has(std::uint8_t any) const { return (flags & any) != 0; }
  [[nodiscard]] std::optional<std::uint64_t> known_total() const {
    return has(kPresent) ? std::optional(total) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::uint64_t> known_delta() const {
    return has(kHasDelta) ? std::optional(delta) : std::nullopt;
  }
  bool operator==(const Cell&) const = default;

  std::uint64_t total = 0;
  std::uint64_t delta = 0;
  std::uint8_t flags = 0;
};

/// `flags` is of `Cell::kPresent` and `Cell::kSaturated`.
struct Reading {
  std::uint64_t total = 0;
  std::uint8_t flags = 0;
};

/// A port's first cell is about the port itself. Its delta is the time by which the port's span exceeds the
/// sweep's, in two's complement, and while it is held its total is the store's clock at its last reading.
inline constexpr std::size_t kPortColumn = 0;

/// The time that the deltas of a port's cells cover, in a sweep of that span.
std::optional<Duration> span_of(std::span<const Cell> port, Duration sweep_span);

/// How long the port had gone unread at `clock_before`, when the sweep of these cells began.
Duration unread_time_before(std::span<const Cell> port, Duration clock_before);

struct Step {
  /// The store's clock at the sweep before, which is the sum of all spans until then.
  Duration clock_before{};
  /// Every counter began again at zero.
  bool restarted = false;
};

/// Moves a port's cells on by one sweep. `readings` has one for each cell, and the first is unused.
void advance(std::span<Cell> port, std::span<const Reading> readings, const Step& step);

/// Adds a sweep of that span to the cells of a merged sweep, which begin empty.
void merge_into(std::span<Cell> merged, std::span<const Cell> port, Duration sweep_span);

}  // namespace fabscope::store
