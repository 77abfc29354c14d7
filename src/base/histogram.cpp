#include "base/histogram.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace fabscope {

std::uint64_t Histogram::middle_of(unsigned bucket) {
  const unsigned shift = std::max(bucket >> kPrecisionBits, 1U) - 1;
  const std::uint64_t lowest = std::uint64_t{bucket - (shift << kPrecisionBits)} << shift;
  return lowest + ((std::uint64_t{1} << shift) / 2);
}

void Histogram::count_recent(std::size_t samples) {
  const auto buckets = std::span(recent_).first(samples);
  const auto [lowest, highest] = std::ranges::minmax(buckets);
  if (counts_.empty() || lowest < first_bucket_ || highest >= first_bucket_ + counts_.size())
    cover(lowest, highest);
  for (const unsigned bucket : buckets) {
    std::uint32_t& count = counts_[bucket - first_bucket_];
    count += count < UINT32_MAX ? 1 : 0;
  }
}

/// Grows by whole powers of two, and to no more than it needs.
void Histogram::cover(unsigned lowest, unsigned highest) {
  constexpr unsigned kLastInOctave = (1U << kPrecisionBits) - 1;
  if (counts_.empty()) first_bucket_ = lowest;
  const unsigned first = std::min(lowest & ~kLastInOctave, first_bucket_);
  const std::size_t end =
      std::max<std::size_t>((highest | kLastInOctave) + 1, first_bucket_ + counts_.size());
  std::vector<std::uint32_t> wider(end - first);
  std::ranges::copy(counts_, wider.begin() + (first_bucket_ - first));
  counts_ = std::move(wider);
  first_bucket_ = first;
}

std::uint64_t Histogram::percentile(double fraction) const {
  Histogram whole = *this;
  if (const std::size_t uncounted = count_ % recent_.size(); uncounted > 0) whole.count_recent(uncounted);

  const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  unsigned bucket = whole.first_bucket_;
  for (const std::uint64_t count : whole.counts_) {
    seen += count;
    if (seen >= rank) break;
    ++bucket;
  }
  return std::clamp(middle_of(bucket), min_, max_);
}

}  // namespace fabscope
