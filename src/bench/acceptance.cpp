#include "bench/acceptance.h"

#include "base/text/parse.h"
#include "base/text/units.h"
#include "bench/protocol/plan.h"

namespace fabscope::bench {
namespace {

constexpr std::size_t kMaxSizes = 1000;

Result<std::uint32_t> parse_message_size(std::string_view text) {
  const auto size = parse_size(text);
  if (!size) return fail(size.error());
  if (*size > kLargestSize) return fail("'{}' is over the largest message, 1 GiB", text);
  return static_cast<std::uint32_t>(*size);
}

/// In bytes a second.
std::optional<double> rate_unit(std::string_view unit) {
  if (unit.empty()) return std::nullopt;
  double scale = 1;
  if (const std::size_t power = std::string_view("kKMGT").find(unit[0]); power != std::string_view::npos) {
    const bool binary = unit.substr(1).starts_with('i');
    for (std::size_t step = 0; step < std::max<std::size_t>(power, 1); ++step) scale *= binary ? 1024 : 1000;
    unit.remove_prefix(binary ? 2 : 1);
  }
  if (unit.ends_with("/s") || unit.ends_with("ps")) unit.remove_suffix(2);
  if (unit == "B") return scale;
  if (unit == "b" || unit == "bit") return scale / 8;
  return std::nullopt;
}

}  // namespace

Result<std::vector<std::uint32_t>> parse_sizes(std::string_view text) {
  std::vector<std::uint32_t> sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view item = text.substr(start, text.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t colon = item.find(':');
    const auto first = parse_message_size(item.substr(0, colon));
    const auto last = parse_message_size(item.substr(colon + 1));
    if (!first || !last) return fail((first ? last : first).error());
    if (*first > *last) return fail("the range '{}' goes down", item);
    for (std::uint32_t size = *first; size < *last; size = std::max(2 * size, 1U)) sizes.push_back(size);
    sizes.push_back(*last);
    if (sizes.size() > kMaxSizes) return fail("a sweep may have at most {} sizes", grouped(kMaxSizes));
  }
  return sizes;
}

Result<BandwidthLimit> BandwidthLimit::parse(std::string_view text) {
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto number = real_number(text.substr(0, digits));
  const std::string_view unit = text.substr(digits);
  const auto scale = unit == "%" ? 0.01 : rate_unit(unit);
  if (number && unit.empty()) return fail("'{0}' needs a unit, as in {0}Gb/s, {0}GB/s or {0}%", text);
  if (!number || !scale) return fail("'{}' is not a bandwidth such as 90Gb/s, 11GB/s or 95%", text);
  return BandwidthLimit{std::string(text), *number * *scale, unit == "%"};
}

void BandwidthLimit::apply(model::TestResult& result) const {
  if (!result.bytes_per_second) return;
  if (!of_line_rate) {
    if (*result.bytes_per_second < least)
      result.missed.push_back(
          fmt::format("{}/s is below {}", readable_bytes(*result.bytes_per_second), text));
  } else if (!result.line_rate_share) {
    result.missed.push_back(fmt::format("the line rate is not known, so {} of it cannot be shown", text));
  } else if (*result.line_rate_share < least) {
    result.missed.push_back(
        fmt::format("{:.1f}% of line rate is below {}", *result.line_rate_share * 100, text));
  }
}

Result<LatencyLimit> LatencyLimit::parse(std::string_view text) {
  using model::TestLatency;
  static constexpr std::array<LatencyLimit, 7> kStatistics{{{"min", &TestLatency::min},
                                                            {"mean", &TestLatency::mean},
                                                            {"p50", &TestLatency::p50},
                                                            {"p90", &TestLatency::p90},
                                                            {"p99", &TestLatency::p99},
                                                            {"p999", &TestLatency::p999},
                                                            {"max", &TestLatency::max}}};
  const std::size_t equals = text.find('=');
  const std::string_view wanted = equals == std::string_view::npos ? "p50" : text.substr(0, equals);
  const auto* found = std::ranges::find(kStatistics, wanted, &LatencyLimit::name);
  if (found == kStatistics.end()) return fail("'{}' is not min, mean, p50, p90, p99, p999 or max", wanted);
  const std::string_view most = text.substr(equals + 1);
  // As seconds, a bare number would be a limit that every link meets.
  if (real_number(most)) return fail("'{0}' needs a unit, as in {0}us or {0}ms", most);
  const auto time = parse_duration(most);
  if (!time) return fail(time.error());
  return LatencyLimit{found->name, found->statistic, *time};
}

void LatencyLimit::apply(model::TestResult& result) const {
  if (!result.latency) return;
  if (const Duration found = (*result.latency).*statistic; found > most)
    result.missed.push_back(
        fmt::format("{} latency of {} is above {}", name, readable(found), readable(most)));
}

}  // namespace fabscope::bench
