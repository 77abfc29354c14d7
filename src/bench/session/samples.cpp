#include "bench/session/samples.h"

namespace fabscope::bench {

void Samples::add(const Samples& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

std::uint64_t Samples::lowest_in(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  return (bucket - (shift << kPrecisionBits)) << shift;
}

/// By nearest rank.
std::uint64_t Samples::percentile(std::uint64_t thousandths) const {
  const std::uint64_t rank = ((count_ * thousandths) + 999) / 1000;
  std::size_t bucket = 0;
  for (std::uint64_t seen = counts_[0]; seen < rank; seen += counts_[bucket]) ++bucket;
  return std::clamp((lowest_in(bucket) + lowest_in(bucket + 1)) / 2, min_, max_);
}

std::optional<model::TestLatency> Samples::summary(bool round_trip) const {
  if (count_ == 0) return std::nullopt;
  const auto scaled = [&](std::uint64_t value) { return Duration(round_trip ? value : value / 2); };
  model::TestLatency latency{.round_trip = round_trip,
                             .samples = count_,
                             .min = scaled(min_),
                             .mean = scaled(sum_ / count_),
                             .p50 = scaled(percentile(500)),
                             .p90 = scaled(percentile(900)),
                             .p99 = scaled(percentile(990)),
                             .p999 = scaled(percentile(999)),
                             .max = scaled(max_)};
  constexpr std::size_t kBucketsInBin = (1U << kPrecisionBits) / 4;
  for (std::size_t first = 0; first <= bucket_of(max_); first += kBucketsInBin) {
    std::uint64_t samples = 0;
    for (std::size_t bucket = first; bucket < first + kBucketsInBin; ++bucket) samples += counts_[bucket];
    if (samples > 0)
      latency.histogram.push_back(
          {scaled(lowest_in(first)), scaled(lowest_in(first + kBucketsInBin)), samples});
  }
  return latency;
}

}  // namespace fabscope::bench
