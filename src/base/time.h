// Points in time and durations, in nanoseconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>

namespace fabscope {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

/// A time from a file's own numbers. Times past the year 2106 are clamped to it, so that the sum or
/// difference of any two fits a Duration.
constexpr Time time_from(std::uint64_t seconds, std::uint64_t nanoseconds) {
  constexpr std::uint64_t kLimit = UINT32_MAX;
  return Time(Duration((std::min(seconds, kLimit) * 1'000'000'000) + std::min(nanoseconds, kLimit)));
}

/// Time from `start` to `end`, or zero if the clock stepped back between them.
constexpr Duration elapsed(Time start, Time end) { return std::max(end - start, Duration::zero()); }

/// Adds to a total that stops growing after a century instead of overflowing.
constexpr void accumulate(Duration& total, Duration more) {
  constexpr Duration kCentury = std::chrono::years(100);
  total = std::min(total + std::min(more, kCentury), kCentury);
}

constexpr double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// "2026-12-25T11:50:05.330332000Z"
std::string rfc3339(Time time);

/// "2026-12-25 11:50:05.330 UTC"
std::string readable(Time time);

/// Three significant digits and a unit: "412 us", "1.07 s", "12.0 min", "24.0 h".
std::string readable(Duration duration);

}  // namespace fabscope
