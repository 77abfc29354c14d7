// What one path may hold, so that a small archive cannot take all the time or disk.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "input/source.h"

namespace fabscope::input {

/// Archives and compressions inside one another. A tar.gz is two.
inline constexpr unsigned kMaxLayers = 12;
inline constexpr unsigned kMaxDirectoryDepth = 64;
/// In one directory with all below it, and in one archive with all inside it.
inline constexpr std::uint64_t kMaxMembers = 1'000'000;
/// A file may unpack to `kFreeBytes`, and to `kMaxExpansion` bytes more for each of its own.
inline constexpr std::uint64_t kFreeBytes = 1'000'000'000;
inline constexpr std::uint64_t kMaxExpansion = 1000;

/// What one file has unpacked to so far. Once a limit is passed, every source that it meters fails.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  /// Counts the bytes of `source`, which lies inside so many `layers`. Those of layer 0 are the file's own.
  std::unique_ptr<Source> meter(std::unique_ptr<Source> source, unsigned layers);
  void count_member();
  /// Until then, bytes are only counted: a file that is merely compressed goes straight to a reader, which
  /// has limits of its own.
  void enforce() { is_enforced_ = true; }

  [[nodiscard]] const std::optional<Error>& excess() const { return excess_; }

 private:
  class Meter;

  std::array<std::uint64_t, kMaxLayers + 1> bytes_{};  ///< by layer
  std::uint64_t members_ = 0;
  bool is_enforced_ = false;
  std::optional<Error> excess_;
};

}  // namespace fabscope::input
