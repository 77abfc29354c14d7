#include "base/text/date.h"

#include <array>
#include <vector>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view kDigits = "0123456789";

unsigned month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                     "may",       "june",     "july",     "august",
                                                     "september", "october",  "november", "december"};
  for (unsigned month = 0; month < kMonths.size(); ++month) {
    if (word.size() >= 3 && kMonths.at(month).starts_with(word)) return month + 1;
  }
  return 0;
}

/// Takes the digits at the front of `text`.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits.size() <= 9 ? whole_number(digits) : std::nullopt;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trimmed(text.substr(prefix.size()));
  return true;
}

/// How far ahead of UTC.
std::optional<Duration> zone_offset(std::string_view text) {
  if (text.empty() || text == "z" || text == "utc" || text == "gmt") return Duration::zero();
  const bool behind = take_prefix(text, "-");
  if (!behind && !take_prefix(text, "+")) return std::nullopt;
  std::string digits(text);
  std::erase(digits, ':');
  if (digits.size() == 2) digits += "00";
  const std::uint64_t offset = whole_number(digits).value_or(UINT64_MAX);
  if (digits.size() != 4 || offset > 1400) return std::nullopt;
  const Duration ahead = chrono::hours(offset / 100) + chrono::minutes(offset % 100);
  return behind ? -ahead : ahead;
}

/// From midnight UTC. Leaves the zone in `text`.
std::optional<Duration> time_of_day(std::string_view& text) {
  auto hour = take_number(text);
  const auto minute = take_prefix(text, ":") ? take_number(text) : std::nullopt;
  if (!hour || !minute || *hour > 23 || *minute > 59) return std::nullopt;
  Duration seconds{};
  if (take_prefix(text, ":")) {
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    const Result<Duration> parsed = parse_duration(number);
    if (!parsed || *parsed >= 61s) return std::nullopt;
    seconds = *parsed;
    text.remove_prefix(number.size());
  }
  text = trimmed(text);
  if (take_prefix(text, "am")) hour = *hour % 12;
  if (take_prefix(text, "pm")) hour = (*hour % 12) + 12;
  const auto offset = zone_offset(text);
  if (!offset) return std::nullopt;
  return chrono::hours(*hour) + chrono::minutes(*minute) + seconds - *offset;
}

struct DateParts {
  std::vector<unsigned> numbers;
  unsigned named_month = 0;
  bool dotted = false;
};

/// Takes three parts, numbers or a month's name, from the front of `text`. A day of the week is passed over.
std::optional<DateParts> take_date(std::string_view& text) {
  constexpr std::string_view kWeekdays = "mon tue wed thu fri sat sun";
  DateParts parts;
  while (parts.numbers.size() + (parts.named_month != 0 ? 1 : 0) < 3) {
    parts.dotted = parts.dotted || text.starts_with('.');
    text.remove_prefix(std::min(text.find_first_not_of(" -/.,"), text.size()));
    const std::string_view word = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    text.remove_prefix(word.size());
    if (word.empty()) {
      const auto number = take_number(text);
      if (!number) return std::nullopt;
      parts.numbers.push_back(static_cast<unsigned>(*number));
    } else if (month_named(word) != 0 && parts.named_month == 0) {
      parts.named_month = month_named(word);
    } else if (word.size() < 3 || kWeekdays.find(word.substr(0, 3)) == std::string_view::npos) {
      return std::nullopt;
    }
  }
  return parts;
}

}  // namespace

Result<Date> parse_date(std::string_view text) {
  const auto no_date = [&] { return fail("'{}' is not a date such as 2027-01-31", text); };
  const std::string lower = lower_case(trimmed(text));
  std::string_view rest = lower;
  const std::optional<DateParts> parts = take_date(rest);
  if (!parts) return no_date();

  const std::vector<unsigned>& numbers = parts->numbers;
  const bool year_first = numbers.front() > 31;
  unsigned year = year_first ? numbers.front() : numbers.back();
  unsigned day = year_first ? numbers.back() : numbers.front();
  unsigned month = parts->named_month != 0 ? parts->named_month : numbers[1];
  if (parts->named_month == 0 && !year_first && !parts->dotted) {
    if (day <= 12 && month <= 12 && day != month)
      return fail("'{}' may have the day or the month first; write it as YYYY-MM-DD", text);
    if (month > 12) std::swap(day, month);
  }
  if (year < 100) year += 2000;
  if (year < 1970 || year > 2105 || month > 12 || day > 31) return no_date();
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)), chrono::month(month),
                                    chrono::day(day)};
  if (!date.ok()) return no_date();

  rest.remove_prefix(std::min(rest.find_first_not_of(" ,t"), rest.size()));
  if (rest.empty()) return Date{chrono::sys_days(date)};
  const auto since_midnight = time_of_day(rest);
  if (!since_midnight) return no_date();
  return Date{chrono::sys_days(date) + *since_midnight, true, !rest.empty()};
}

}  // namespace fabscope
