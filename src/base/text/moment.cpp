#include "base/text/moment.h"

#include <array>
#include <ctime>
#include <tuple>
#include <vector>

#include "base/text/date.h"
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope {
namespace {

using Day = std::chrono::sys_days;
using Synonym = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kLowerLetters = "abcdefghijklmnopqrstuvwxyz";

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trimmed(text.substr(prefix.size()));
  return true;
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = trimmed(text.substr(0, text.size() - suffix.size()));
  return true;
}

std::string_view take_while(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text = trimmed(text.substr(taken.size()));
  return taken;
}

/// "90m", "2 hours" or "1h 30min".
std::optional<Duration> spelled_duration(std::string_view text) {
  constexpr auto kSpelledUnits =
      std::to_array<std::pair<std::string_view, Duration>>({{"ms", 1ms},
                                                            {"seconds", 1s},
                                                            {"secs", 1s},
                                                            {"minutes", 1min},
                                                            {"mins", 1min},
                                                            {"hours", 1h},
                                                            {"hrs", 1h},
                                                            {"days", 24h},
                                                            {"weeks", 24h * 7},
                                                            {"months", std::chrono::months(1)},
                                                            {"years", std::chrono::years(1)}});
  if (const Result<Duration> plain = parse_duration(text)) return *plain;
  if (text.empty()) return std::nullopt;
  Duration total{};
  while (!text.empty()) {
    const auto count = real_number(take_while(text, "0123456789."));
    const std::string_view name = take_while(text, kLowerLetters);
    const auto* unit = std::ranges::find_if(kSpelledUnits, [&](const auto& known) {
      return known.first.starts_with(name) && (known.first != "ms" || name == "ms");
    });
    if (!count || name.empty() || unit == kSpelledUnits.end() ||
        *count * in_seconds(unit->second) > in_seconds(std::chrono::years(100)))
      return std::nullopt;
    accumulate(total, std::chrono::round<Duration>(*count * unit->second));
  }
  return total;
}

/// Seconds since 1970, or an offset from now.
std::optional<Time> counted_time(std::string_view text, Time now) {
  // As an age, this would be over 30 years.
  constexpr std::uint64_t kMinBareSeconds = 1'000'000'000;
  if (drop_prefix(text, "@") || drop_prefix(text, "uts") || whole_number(text) >= kMinBareSeconds) {
    const auto seconds = whole_number(text.substr(0, text.find('.')));
    const auto fraction =
        parse_duration('0' + std::string(text.substr(std::min(text.find('.'), text.size()))));
    if (!seconds || *seconds > UINT32_MAX || !fraction || *fraction >= 1s) return std::nullopt;
    return time_from(*seconds, 0) + *fraction;
  }
  const bool is_from_now = drop_prefix(text, "now");
  if (is_from_now && text.empty()) return now;
  const bool is_ahead = drop_prefix(text, "+");
  if (!is_ahead && !drop_prefix(text, "-")) {
    if (is_from_now) return std::nullopt;
    drop_suffix(text, "ago");
  }
  const auto length = spelled_duration(text);
  if (!length) return std::nullopt;
  return is_ahead ? now + *length : std::max(now - *length, Time());
}

std::tm local_parts(Time time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  std::ignore = localtime_r(&seconds, &parts);  // The year of any Time fits.
  return parts;
}

/// A day and a time of day, either of which may be missing.
struct DayAndClock {
  std::string day;
  /// As `parse_date` takes it, with any zone.
  std::string clock;
};

/// Takes "UTC" or a name of the local zone, such as "CEST", from the end of `text`, and gives its offset.
std::string take_zone(std::string_view& text, Time now) {
  if (drop_suffix(text, " utc") || drop_suffix(text, " gmt")) return "z";
  constexpr Duration kHalfYear = std::chrono::months(6);
  for (const Time season : {now, now + kHalfYear}) {
    const std::tm parts = local_parts(season);
    if (parts.tm_zone == nullptr || !drop_suffix(text, ' ' + lower_case(parts.tm_zone))) continue;
    const auto minutes = std::abs(parts.tm_gmtoff) / 60;
    return fmt::format("{}{:02}:{:02}", parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
  }
  return {};
}

DayAndClock split_day_and_clock(std::string_view text, Time now) {
  constexpr auto kNamedClocks = std::to_array<Synonym>({{"midnight", "0:00"},
                                                        {"elevenses", "11:00"},
                                                        {"noon", "12:00"},
                                                        {"fika", "15:00"},
                                                        {"teatime", "16:00"}});
  // `date` prints the year last.
  std::string year;
  if (const std::size_t space = text.rfind(' ');
      text.find(':') < space && space != text.npos && whole_number(text.substr(space + 1)) >= 1970U) {
    year = text.substr(space);
    text = trimmed(text.substr(0, space));
  }
  const std::string zone = take_zone(text, now);
  const auto start_of_digits = [&](std::size_t end) {
    return text.substr(0, end).find_last_not_of(kDecimalDigits) + 1;
  };
  std::string clock = "0:00";
  const auto* named =
      std::ranges::find_if(kNamedClocks, [&](const Synonym& name) { return drop_suffix(text, name.first); });
  if (named != kNamedClocks.end()) {
    clock = named->second;
  } else if (const std::size_t colon = text.find(':'); colon != text.npos) {
    clock = text.substr(start_of_digits(colon));
    text.remove_suffix(clock.size());
  } else if (const bool is_pm = drop_suffix(text, "pm"); is_pm || drop_suffix(text, "am")) {
    clock = fmt::format("{}:00{}", text.substr(start_of_digits(text.size())), is_pm ? "pm" : "am");
    text = text.substr(0, start_of_digits(text.size()));
  }
  text = text.substr(0, text.find_last_not_of(" -,") + 1);
  if (text.size() > 1 && kDecimalDigits.find(text[text.size() - 2]) != text.npos) drop_suffix(text, "t");
  return {std::string(text) + year, clock + zone};
}

/// The days around `near` that `name` may mean, earliest first.
std::vector<Day> days_called(std::string_view name, Day today, Day near) {
  using std::chrono::days;
  constexpr std::array<std::string_view, 7> kWeekdayNames{"sunday",   "monday", "tuesday", "wednesday",
                                                          "thursday", "friday", "saturday"};
  if (name.empty()) return {near - days(2), near - days(1), near, near + days(1), near + days(2)};
  if (name == "today") return {today};
  if (name == "yesterday" || name == "ystday") return {today - days(1)};
  if (name == "tomorrow" || name == "tomorr") return {today + days(1)};
  for (unsigned index = 0; index < kWeekdayNames.size(); ++index) {
    if (name.size() < 3 || !kWeekdayNames.at(index).starts_with(name)) continue;
    const Day last = near - (std::chrono::weekday(near) - std::chrono::weekday(index));
    return {last - days(7), last, last + days(7)};
  }
  if (const Result<Date> whole = parse_date(name)) return {std::chrono::floor<days>(whole->time)};
  // With the year in front, the month comes first, as it does for Slurm.
  const bool names_month = name.find_first_of(kLowerLetters) != name.npos;
  if (!names_month && std::ranges::count(name, '/') != 1) return {};
  std::vector<Day> found;
  const int near_year = static_cast<int>(std::chrono::year_month_day(near).year());
  for (const int year : {near_year - 1, near_year, near_year + 1}) {
    if (const Result<Date> date = parse_date(fmt::format("{} {}", year, name)))
      found.push_back(std::chrono::floor<days>(date->time));
  }
  return found;
}

/// The times around `near` that `named` may mean, earliest first.
std::vector<Time> times_called(const DayAndClock& named, Time now, Time near) {
  const auto day_of = [&](Time time) {
    const auto ahead_of_utc = named.clock.ends_with('z') ? 0 : local_parts(time).tm_gmtoff;
    return std::chrono::floor<std::chrono::days>(time + std::chrono::seconds(ahead_of_utc));
  };
  std::vector<Time> times;
  for (const Day day : days_called(named.day, day_of(now), day_of(near))) {
    const Result<Date> date = parse_date(rfc3339(day).substr(0, sizeof "YYYY-MM-DD" - 1) + ' ' + named.clock);
    if (date) times.push_back(time_of(*date));
  }
  return times;
}

std::optional<Time> partly_named_time(std::string_view text, Time now, std::optional<Time> start) {
  const DayAndClock named = split_day_and_clock(text, now);
  if (start) {
    const std::vector<Time> times = times_called(named, now, *start);
    const auto next = std::ranges::upper_bound(times, *start);
    // "Dec 21" after "Dec 22" is a slip, and not next year.
    if (next != times.end() && (named.day.empty() || *next <= now)) return *next;
  }
  const std::vector<Time> times = times_called(named, now, now);
  if (times.empty()) return std::nullopt;
  const auto next = std::ranges::upper_bound(times, now);
  return next == times.begin() ? *next : *std::prev(next);
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of(kDecimalDigits), text.size());
}

/// "20270131" and "20270131T1405Z" as `parse_date` takes them. Anything else stays as it is.
std::string with_separators(std::string text) {
  constexpr std::size_t kDate = sizeof "YYYYMMDD" - 1;
  if (leading_digits(text) != kDate) return text;
  if (text.size() > kDate) {
    const std::size_t clock = leading_digits(std::string_view(text).substr(kDate + 1));
    if (clock == 0 || std::string_view("Tt ").find(text[kDate]) == text.npos) return text;
    if (clock == 6) text.insert(kDate + 5, 1, ':');
    if (clock == 6 || clock == 4) text.insert(kDate + 3, 1, ':');
  }
  text.insert(6, 1, '-');
  text.insert(4, 1, '-');
  return text;
}

/// Whether a bare number, which would be seconds, may as well be a time of day, a year or a date.
bool may_be_clock_or_date(std::string_view text, Time now) {
  const std::size_t digits = leading_digits(text);
  const std::uint64_t number = whole_number(text.substr(0, digits)).value_or(0);
  const auto is_date = [](std::string date) {
    return parse_date(with_separators(std::move(date))).has_value();
  };
  // "14.30" and "30.12"
  if (digits < text.size())
    return digits == 2 && number <= 31 && text.size() == 5 && text[2] == '.' && whole_number(text.substr(3));
  if (digits > 1 && text.front() == '0') return true;
  if (digits == 4 && number / 100 <= 24 && number % 100 < 60) return true;
  if (digits == 6 && is_date("20" + std::string(text))) return true;
  // Ten digits are seconds since 1970, unless those are still to come.
  if (digits == 10) return time_from(number, 0) > now && is_date(std::string(text.substr(0, 8)));
  return digits >= 4 && digits != 5 && is_date(std::string(text.substr(0, 4)) + "0101");
}

}  // namespace

bool is_unset_time(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  return word == "unknown" || word == "none";
}

Time time_of(const Date& date) {
  if (date.has_zone) return std::max(date.time, Time());
  const std::time_t as_if_utc =
      std::chrono::floor<std::chrono::seconds>(date.time).time_since_epoch().count();
  std::tm parts{};
  std::ignore = gmtime_r(&as_if_utc, &parts);  // The year of any Time fits.
  parts.tm_isdst = -1;
  return std::max(date.time + std::chrono::seconds(std::mktime(&parts) - as_if_utc), Time());
}

Result<Time> parse_moment(std::string_view text, Time now, std::optional<Time> start) {
  if (is_unset_time(text)) return now;
  const std::string spelled = with_separators(std::string(trimmed(text)));
  const std::string lower = lower_case(spelled);
  if (may_be_clock_or_date(lower, now))
    return fail("'{}' may be a date, a time of day or seconds; write it as 2026-12-25, 03:00 or 300s", text);
  if (const auto time = counted_time(lower, now)) {
    if (const Result<> clear = check_time_units(text); !clear) return fail(clear.error());
    return *time;
  }
  const Result<Date> date = parse_date(spelled);
  if (date) return time_of(*date);
  if (const auto time = lower.empty() ? std::nullopt : partly_named_time(lower, now, start)) return *time;
  return fail(
      "{}; give a time such as 2026-12-25T11:50:05Z, 03:00 or 'yesterday 22:00', or an age such as 15m",
      date.error().message);
}

Result<Duration> parse_age(std::string_view text) {
  if (const Result<> clear = check_time_units(text); !clear) return fail(clear.error());
  if (real_number(trimmed(text))) return fail("'{}' needs a unit, as in 30d or 12h", text);
  const auto age = spelled_duration(lower_case(trimmed(text)));
  if (!age) return fail("'{}' is not an age such as 12h, 30d, 6mo or 1y", text);
  return *age;
}

std::string moment_text(Time time) {
  std::string text = rfc3339(time);
  if (time.time_since_epoch() % 1s == Duration::zero()) text.replace(text.find('.'), std::string::npos, "Z");
  return text;
}

}  // namespace fabscope
