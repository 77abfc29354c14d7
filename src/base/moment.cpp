#include "base/moment.h"

#include <ctime>

#include "base/date.h"
#include "base/parse.h"

namespace fabscope {

Result<Time> parse_moment(std::string_view text, Time now) {
  if (const Result<Duration> ago = parse_duration(text)) return std::max(now - *ago, Time());

  const Result<Date> date = parse_date(text);
  if (!date)
    return fail("{}; give a time such as 2026-12-25T11:50:05Z, or an age such as 15m", date.error().message);
  if (date->has_zone) return std::max(date->time, Time());
  const std::time_t as_if_utc =
      std::chrono::floor<std::chrono::seconds>(date->time).time_since_epoch().count();
  std::tm parts{};
  if (gmtime_r(&as_if_utc, &parts) == nullptr) return fail("'{}' is too far from now", text);
  parts.tm_isdst = -1;
  return std::max(date->time + std::chrono::seconds(std::mktime(&parts) - as_if_utc), Time());
}

std::string moment_text(Time time) {
  std::string text = rfc3339(time);
  if (time.time_since_epoch() % 1s == Duration::zero()) text.replace(text.find('.'), std::string::npos, "Z");
  return text;
}

}  // namespace fabscope
