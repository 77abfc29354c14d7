#include "diagnose/bit_errors.h"

#include <fmt/core.h>

namespace fabscope::diagnose {

BitErrors::BitErrors(std::uint64_t errors, Duration span, std::optional<std::uint64_t> bits_per_second,
                     const evidence::Thresholds& thresholds)
    : per_second(static_cast<double>(errors) / in_seconds(std::max<Duration>(span, 1ms))),
      text(per_second >= 1 ? fmt::format("{:.0f} a second", per_second)
                           : fmt::format("{:.2g} a second", per_second)),
      values{{"interval_seconds", in_seconds(span)}, {"errors_per_second", per_second}} {
  if (bits_per_second) {
    rate = per_second / static_cast<double>(*bits_per_second);
    text += fmt::format(", a bit error rate of at least {:.1e}", *rate);
    values.emplace_back("bit_error_rate", *rate);
  }
  // The longer the watch, the lower the rate that it can vouch for.
  double allowed = thresholds.bit_error_rate;
  if (span >= 12min) allowed = thresholds.bit_error_rate_12_minutes;
  if (span >= 125min) allowed = thresholds.bit_error_rate_125_minutes;
  if (static_cast<double>(errors) < thresholds.least_errors || (rate && *rate <= allowed)) return;
  severity =
      rate > thresholds.critical_bit_error_rate ? evidence::Severity::critical : evidence::Severity::warning;
}

}  // namespace fabscope::diagnose
