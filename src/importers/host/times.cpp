#include "importers/host/times.h"

#include <algorithm>

#include "base/text/date.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

/// Takes so many digits, and one of `signs` before them if it is there.
std::string_view take_digits(std::string_view& text, std::size_t count, std::string_view signs) {
  const std::size_t skip = !text.empty() && contains(signs, text.substr(0, 1)) ? 1 : 0;
  const std::string_view digits = text.substr(skip, count);
  if (digits.size() != count || !whole_number(digits)) return {};
  text.remove_prefix(skip + count);
  return digits;
}

}  // namespace

std::optional<Timestamp> timestamp_in(std::string_view output) {
  constexpr std::string_view kUniversal = "Universal time:";
  if (const std::size_t at = output.find(kUniversal); at != output.npos)
    output.remove_prefix(at + kUniversal.size());
  output = trimmed(output.substr(0, output.find('\n')));
  if (const Result<Date> date = parse_date(output)) return Timestamp{date->time, date->has_zone};
  // "Fri Jan 29 14:05:09 CET 2027", "Fri 29 Jan 2027 02:05:09 PM UTC" or "Fri 2027-01-29 14:05:09 UTC"
  std::string day;
  std::string time;
  std::string_view zone;
  const std::vector<std::string_view> words = words_of(output);
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const bool is_capitals = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == word.npos;
    if (contains(word, ":") || word == "AM" || word == "PM") {
      time.append(" ").append(word);
    } else if (is_capitals || word.starts_with('+') || word.starts_with('-')) {
      zone = word;
    } else {
      day.append(day.empty() ? "" : " ").append(word);
    }
  }
  const Result<Date> date = parse_date(day + time);
  if (!date) return std::nullopt;
  return Timestamp{date->time, zone == "UTC" || zone == "GMT"};
}

std::optional<Timestamp> take_timestamp(std::string& name) {
  for (std::size_t start = name.find("20"); start != name.npos; start = name.find("20", start + 1)) {
    std::string_view rest = std::string_view(name).substr(start);
    const std::string_view year = take_digits(rest, 4, "");
    const std::string_view month = take_digits(rest, 2, "-_.");
    const std::string_view day = take_digits(rest, 2, "-_.");
    std::string text = fmt::format("{}-{}-{}", year, month, day);
    std::string_view after_time = rest;
    const std::string_view hour = take_digits(after_time, 2, "-_T. ");
    if (const std::string_view minute = take_digits(after_time, 2, "-_:."); !minute.empty()) {
      const std::string_view second = take_digits(after_time, 2, "-_:.");
      text += fmt::format(" {}:{}:{}", hour, minute, second.empty() ? "00" : second);
      rest = after_time.substr(after_time.starts_with('Z') ? 1 : 0);
    }
    const Result<Date> date = parse_date(text);
    if (day.empty() || !date) continue;
    name.replace(start, name.size() - rest.size() - start, "_");
    return Timestamp{date->time, false};
  }
  return std::nullopt;
}

std::optional<Duration> uptime_in(std::string_view output) {
  constexpr std::uint64_t kMaxCount = 30'000;
  constexpr double kMaxSeconds = 2e9;
  const std::size_t up = output.find("up ");
  if (up == output.npos) {
    const double seconds = real_number(first_word(output)).value_or(kMaxSeconds);
    if (seconds >= kMaxSeconds) return std::nullopt;
    return std::chrono::seconds(static_cast<std::int64_t>(seconds));
  }
  // "up 12 days,  3:04,  2 users", "up 5 min," or "up 2 weeks, 1 day, 3 hours"
  std::optional<Duration> uptime;
  for (const std::string_view part : words_of(output.substr(up + 3), ",")) {
    topology::Scanner scanner(part);
    const auto count = static_cast<std::int64_t>(scanner.decimal(kMaxCount).value_or(0));
    Duration more{};
    if (scanner.take(":")) more = (count * 1h) + std::chrono::minutes(scanner.decimal(59).value_or(0));
    if (scanner.take("week")) more = std::min<std::int64_t>(count, 4000) * 168h;
    if (scanner.take("day")) more = count * 24h;
    if (scanner.take("hour")) more = count * 1h;
    if (scanner.take("min")) more = count * 1min;
    if (more == Duration::zero()) continue;
    Duration sum = uptime.value_or(Duration::zero());
    accumulate(sum, more);
    uptime = sum;
  }
  return uptime;
}

}  // namespace fabscope::importers::host_tools
