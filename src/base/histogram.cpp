#include "base/histogram.h"

#include <algorithm>
#include <cmath>

namespace fabscope {

std::uint64_t Histogram::middle_of(unsigned bucket) {
  const unsigned shift = std::max(bucket >> kPrecisionBits, 1U) - 1;
  const std::uint64_t lowest = std::uint64_t{bucket - (shift << kPrecisionBits)} << shift;
  return lowest + ((std::uint64_t{1} << shift) / 2);
}

void Histogram::cover(unsigned bucket) {
  if (counts_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  } else {
    counts_.resize(bucket - first_bucket_ + 1);
  }
}

std::uint64_t Histogram::percentile(double fraction) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  unsigned bucket = first_bucket_;
  for (const std::uint64_t count : counts_) {
    seen += count;
    if (seen >= rank) break;
    ++bucket;
  }
  return std::clamp(middle_of(bucket), min_, max_);
}

}  // namespace fabscope
