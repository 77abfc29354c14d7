// Every round trip of a latency test, in fixed memory.
#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "model/link_test.h"

namespace fabscope::bench {

/// Unlike Histogram it never allocates once made, and can be merged. A percentile is within 0.4% of the exact
/// one; the minimum, maximum and mean are exact.
class Samples {
 public:
  void add(Duration sample) {
    const auto value = static_cast<std::uint64_t>(sample.count());
    ++counts_[bucket_of(value)];
    ++count_;
    sum_ += value;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }
  void add(const Samples& other);

  /// Halves them unless `round_trip`. Nothing if there are none.
  [[nodiscard]] std::optional<model::TestLatency> summary(bool round_trip) const;

 private:
  static constexpr unsigned kPrecisionBits = 7;

  static constexpr std::size_t bucket_of(std::uint64_t value) {
    const auto shift = static_cast<std::size_t>(std::bit_width(value >> (kPrecisionBits + 1)));
    return (shift << kPrecisionBits) + (value >> shift);
  }
  static std::uint64_t lowest_in(std::size_t bucket);
  [[nodiscard]] std::uint64_t percentile(std::uint64_t thousandths) const;

  std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(bucket_of(UINT64_MAX) + 1);
  std::uint64_t count_ = 0;
  std::uint64_t sum_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
};

}  // namespace fabscope::bench
