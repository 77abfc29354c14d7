#include "base/moment.h"

#include <array>
#include <ctime>
#include <tuple>
#include <vector>

#include "base/date.h"
#include "base/parse.h"
#include "base/text.h"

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
  constexpr std::uint64_t kLeastBareSeconds = 1'000'000'000;
  if (drop_prefix(text, "@") || drop_prefix(text, "uts") || whole_number(text) >= kLeastBareSeconds) {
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

Time time_of(const Date& date) {
  if (date.has_zone) return std::max(date.time, Time());
  const std::time_t as_if_utc =
      std::chrono::floor<std::chrono::seconds>(date.time).time_since_epoch().count();
  std::tm parts{};
  std::ignore = gmtime_r(&as_if_utc, &parts);  // The year of any Time fits.
  parts.tm_isdst = -1;
  return std::max(date.time + std::chrono::seconds(std::mktime(&parts) - as_if_utc), Time());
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

/// The days that `name` may mean, latest first. Only the first may be after `today`.
std::vector<Day> days_called(std::string_view name, Day today) {
  using std::chrono::days;
  constexpr std::array<std::string_view, 7> kWeekdayNames{"sunday",   "monday", "tuesday", "wednesday",
                                                          "thursday", "friday", "saturday"};
  if (name.empty()) return {today + days(1), today, today - days(1), today - days(2)};
  if (name == "today") return {today};
  if (name == "yesterday" || name == "ystday") return {today - days(1)};
  if (name == "tomorrow" || name == "tomorr") return {today + days(1)};
  for (unsigned index = 0; index < kWeekdayNames.size(); ++index) {
    if (name.size() < 3 || !kWeekdayNames.at(index).starts_with(name)) continue;
    const Day last = today - (std::chrono::weekday(today) - std::chrono::weekday(index));
    return {last, last - days(7)};
  }
  if (const Result<Date> whole = parse_date(name)) return {std::chrono::floor<days>(whole->time)};
  // With the year in front, the month comes first, as it does for Slurm.
  const bool names_month = name.find_first_of(kLowerLetters) != name.npos;
  if (!names_month && std::ranges::count(name, '/') != 1) return {};
  std::vector<Day> found;
  const int this_year = static_cast<int>(std::chrono::year_month_day(today).year());
  for (const int year : {this_year, this_year - 1}) {
    if (const Result<Date> date = parse_date(fmt::format("{} {}", year, name)))
      found.push_back(std::chrono::floor<days>(date->time));
  }
  return found;
}

std::optional<Time> partly_named_time(std::string_view text, Time now, Time not_before) {
  const DayAndClock named = split_day_and_clock(text, now);
  const auto ahead_of_utc = std::chrono::seconds(named.clock.ends_with('z') ? 0 : local_parts(now).tm_gmtoff);
  std::optional<Time> chosen;
  for (const Day day : days_called(named.day, std::chrono::floor<std::chrono::days>(now + ahead_of_utc))) {
    const Result<Date> date = parse_date(rfc3339(day).substr(0, sizeof "YYYY-MM-DD" - 1) + ' ' + named.clock);
    if (!date || (chosen && (*chosen <= now || (time_of(*date) < not_before && named.day.empty())))) break;
    chosen = time_of(*date);
  }
  return chosen;
}

}  // namespace

bool is_unset_time(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  return word == "unknown" || word == "none";
}

Result<Time> parse_moment(std::string_view text, Time now, Time not_before) {
  if (is_unset_time(text)) return now;
  const std::string lower = lower_case(trimmed(text));
  if (const auto time = counted_time(lower, now)) return *time;
  const Result<Date> date = parse_date(text);
  if (date) return time_of(*date);
  if (const auto time = lower.empty() ? std::nullopt : partly_named_time(lower, now, not_before))
    return *time;
  return fail(
      "{}; give a time such as 2026-12-25T11:50:05Z, 03:00 or 'yesterday 22:00', or an age such as 15m",
      date.error().message);
}

std::string moment_text(Time time) {
  std::string text = rfc3339(time);
  if (time.time_since_epoch() % 1s == Duration::zero()) text.replace(text.find('.'), std::string::npos, "Z");
  return text;
}

}  // namespace fabscope
