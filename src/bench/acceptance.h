// Size sweeps and acceptance limits, as users type them.
#pragma once

#include "base/result.h"
#include "model/link_test.h"

namespace fabscope::bench {

/// Sizes and ranges between commas: "64,1KiB:1MiB". A range doubles, and ends on its last size.
Result<std::vector<std::uint32_t>> parse_sizes(std::string_view text);

struct BandwidthLimit {
  /// "90Gb/s", "11GB/s", or "95%" of line rate. A bare number is refused.
  static Result<BandwidthLimit> parse(std::string_view text);
  /// Adds to `missed` if this was a bandwidth test that fell short.
  void apply(model::TestResult& result) const;

  std::string text;
  /// Bytes a second, or a fraction.
  double least = 0;
  bool of_line_rate = false;
};

struct LatencyLimit {
  /// "5us" for the median, or "p99=20us" with min, mean, p50, p90, p99, p999 or max.
  static Result<LatencyLimit> parse(std::string_view text);
  void apply(model::TestResult& result) const;

  std::string_view name;
  Duration model::TestLatency::* statistic = nullptr;
  Duration most{};
};

}  // namespace fabscope::bench
