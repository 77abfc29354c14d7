// Percentiles of many samples in little memory.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace fabscope {

/// Holds only the range of buckets that is in use. A percentile is within 1.6% of the exact one;
/// the minimum, maximum and mean are exact.
class Histogram {
 public:
  void add(std::uint64_t value) {
    recent_[count_ % recent_.size()] = static_cast<std::uint16_t>(bucket_of(value));
    if (++count_ % recent_.size() == 0) count_recent(recent_.size());
    sum_ += static_cast<double>(value);
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }

  // These need at least one sample.
  [[nodiscard]] std::uint64_t min() const { return min_; }
  [[nodiscard]] std::uint64_t max() const { return max_; }
  [[nodiscard]] std::uint64_t mean() const {
    return static_cast<std::uint64_t>(sum_ / static_cast<double>(count_));
  }
  /// By nearest rank; `fraction` is 0.5 for the median.
  [[nodiscard]] std::uint64_t percentile(double fraction) const;

 private:
  static constexpr unsigned kPrecisionBits = 5;

  static unsigned bucket_of(std::uint64_t value) {
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (kPrecisionBits + 1)));
    return (shift << kPrecisionBits) + static_cast<unsigned>(value >> shift);
  }
  static std::uint64_t middle_of(unsigned bucket);
  void count_recent(std::size_t samples);
  void cover(unsigned lowest, unsigned highest);

  std::uint64_t count_ = 0;
  double sum_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
  /// The buckets of the latest samples. With a histogram for each of thousands of flows, the counts
  /// are never in the cache, and it is much cheaper to fetch them for many samples at once.
  std::array<std::uint16_t, 16> recent_{};
  std::vector<std::uint32_t> counts_;  ///< each stops at its maximum
  unsigned first_bucket_ = 0;
};

}  // namespace fabscope
