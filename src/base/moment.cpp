#include "base/moment.h"

#include <ctime>

#include "base/parse.h"

namespace fabscope {

Result<Time> parse_moment(std::string_view text, Time now) {
  if (const Result<Duration> ago = parse_duration(text)) return std::max(now - *ago, Time());

  std::string whole(text);
  // The fraction of a second, which strptime does not know.
  Duration fraction{};
  if (const std::size_t dot = whole.find('.'); dot != std::string::npos) {
    const std::size_t length = std::min(whole.find_first_not_of("0123456789", dot + 1), whole.size()) - dot;
    std::string digits = whole.substr(dot + 1, length - 1);
    digits.resize(9, '0');
    fraction = Duration(whole_number(digits).value_or(0));
    whole.erase(dot, length);
  }
  std::tm parts{};
  const char* end = strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S%z", &parts);
  const std::chrono::year_month_day date{std::chrono::year(parts.tm_year + 1900),
                                         std::chrono::month(static_cast<unsigned>(parts.tm_mon + 1)),
                                         std::chrono::day(static_cast<unsigned>(parts.tm_mday))};
  const long offset = parts.tm_gmtoff;
  const std::time_t seconds = timegm(&parts) - offset;
  if (end != whole.c_str() + whole.size() || !date.ok() || seconds < 0 || seconds > UINT32_MAX)
    return fail("'{}' is neither a time such as 2026-12-25T11:50:05Z nor an age such as 15m", text);
  return time_from(static_cast<std::uint64_t>(seconds), 0) + fraction;
}

std::string moment_text(Time time) {
  std::string text = rfc3339(time);
  if (time.time_since_epoch() % 1s == Duration::zero()) text.replace(text.find('.'), std::string::npos, "Z");
  return text;
}

}  // namespace fabscope
