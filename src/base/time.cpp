#include "base/time.h"

#include <fmt/compile.h>

#include "base/text/units.h"

namespace fabscope {
namespace {

std::string date_and_time(Time time, char separator) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}.{:09}"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), separator,
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

}  // namespace

std::string rfc3339(Time time) { return date_and_time(time, 'T') + 'Z'; }

std::string readable(Time time) {
  const std::string text = date_and_time(time, ' ');
  return text.substr(0, text.size() - 6) + " UTC";
}

std::string readable(Duration duration) {
  if (duration < 1us) return fmt::format("{} ns", duration.count());
  const double seconds = in_seconds(duration);
  if (duration < 1ms) return three_digits(seconds * 1e6) + " us";
  if (duration < 1s) return three_digits(seconds * 1e3) + " ms";
  if (duration < 10min) return three_digits(seconds) + " s";
  if (duration < 3h) return three_digits(seconds / 60) + " min";
  return duration < 72h ? three_digits(seconds / 3600) + " h" : three_digits(seconds / 86'400) + " days";
}

}  // namespace fabscope
