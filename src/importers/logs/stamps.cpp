#include "importers/logs/stamps.h"

#include "base/text/moment.h"
#include "base/text/parse.h"

namespace fabscope::importers::logs {
namespace {

namespace chrono = std::chrono;

/// A leap year, so that it has every day.
constexpr int kYearOfUndated = 2000;

Duration two_digits(std::string_view text, std::size_t at, Duration unit) {
  return static_cast<std::int64_t>(whole_number(text.substr(at, 2)).value_or(0)) * unit;
}

unsigned month_in(const MatchedLine& line) {
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (const auto number = line.number(Field::month)) return static_cast<unsigned>(*number);
  return static_cast<unsigned>((kMonths.find(line[Field::month]) / 3) + 1);
}

Duration offset_of(std::string_view zone) {
  if (!zone.starts_with('+') && !zone.starts_with('-')) return {};
  const Duration offset = two_digits(zone, 1, 1h) + two_digits(zone, zone.size() - 2, 1min);
  return zone.front() == '-' ? -offset : offset;
}

void for_each_moment(model::Log& log, const auto& visit) {
  const auto visit_entries = [&](std::vector<model::LogEntry>& entries) {
    for (model::LogEntry& entry : entries) {
      visit(entry.first);
      std::ranges::for_each(entry.repeats, visit);
    }
  };
  for (model::LogRun& run : log.runs) visit_entries(run.entries);
  visit_entries(log.system);
  visit(log.first_line);
  visit(log.last_line);
}

/// The latest time up to `limit` with that day of the year and time of day.
Time in_year_before(Time undated, Time limit) {
  const auto midnight = chrono::floor<chrono::days>(undated);
  const chrono::year_month_day date(midnight);
  for (chrono::year year = chrono::year_month_day(chrono::floor<chrono::days>(limit)).year();; --year) {
    const chrono::year_month_day tried = year / date.month() / date.day();
    const Time time = chrono::sys_days(tried) + (undated - midnight);
    if (tried.ok() && time <= limit) return time;
  }
}

}  // namespace

model::LogMoment moment_of(const MatchedLine& line, std::uint64_t number) {
  constexpr std::int64_t kLongestUptime = 1'000'000'000;
  constexpr int kLastYear = 2100;
  model::LogMoment moment{number};
  if (const auto seconds = line.number(Field::uptime))
    moment.uptime = chrono::seconds(std::min(*seconds, kLongestUptime));
  if (const auto microseconds = line.number(Field::microseconds))
    moment.uptime = chrono::seconds(std::min(*microseconds / 1'000'000, kLongestUptime));
  if (const auto seconds = line.number(Field::epoch)) {
    moment.at = time_from(static_cast<std::uint64_t>(*seconds), 0);
    return moment;
  }
  const std::string_view clock = line[Field::clock];
  if (clock.empty()) return moment;
  const auto year = static_cast<int>(line.number(Field::year).value_or(kYearOfUndated));
  const chrono::year_month_day date{chrono::year(year), chrono::month(month_in(line)),
                                    chrono::day(static_cast<unsigned>(line.number(Field::day).value_or(0)))};
  const Duration time_of_day =
      two_digits(clock, 0, 1h) + two_digits(clock, 3, 1min) + two_digits(clock, 6, 1s);
  if (!date.ok() || year < kYearOfUndated || year > kLastYear || time_of_day > 24h) return moment;
  moment.at = chrono::sys_days(date) + time_of_day - offset_of(line[Field::zone]);
  moment.is_local = line[Field::zone].empty();
  moment.lacks_year = line[Field::year].empty();
  return moment;
}

void complete_times(std::vector<model::Log>& logs, Time now) {
  const auto latest_dated = [](model::Log& log) {
    std::optional<Time> latest;
    for_each_moment(log, [&](const model::LogMoment& moment) {
      if (!moment.lacks_year) latest = std::max(latest, moment.at);
    });
    return latest;
  };
  std::optional<Time> of_all;
  for (model::Log& log : logs) of_all = std::max(of_all, latest_dated(log));
  for (model::Log& log : logs) {
    const std::optional<Time> own = latest_dated(log);
    const std::optional<Time> dated = own ? own : of_all;
    // A day allows for any zone.
    const Time limit = dated ? std::min(*dated + chrono::months(6), std::max(*dated, now) + 24h) : now + 24h;
    for_each_moment(log, [&](model::LogMoment& moment) {
      if (moment.at && moment.lacks_year) moment.at = in_year_before(*moment.at, limit);
      if (moment.at && moment.is_local) moment.at = time_of({.time = *moment.at});
    });
  }
}

}  // namespace fabscope::importers::logs
