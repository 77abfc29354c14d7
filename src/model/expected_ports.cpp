#include "model/expected_ports.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::model {
namespace {

/// Bits a second in one of `unit`, which is as it was typed.
Result<double> bits_in_rate_unit(std::string_view unit) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"", "b", "be", "bps", "b/s", "b/sec", "bit", "bits", "bit/s", "bits/s", "bit/sec"});
  if (unit.empty()) return 1e9;
  const std::string lower = lower_case(unit);
  if (unit.substr(1).starts_with("B/") || unit.substr(1) == "Bps")
    return fail("'{}' is bytes a second; give the link's rate in bits, such as 400G", unit);
  if ((lower[0] != 'g' && lower[0] != 't') || std::ranges::count(kEndings, lower.substr(1)) == 0)
    return fail("'{}' is not a unit such as G or Gb/s", unit);
  return lower[0] == 'g' ? 1e9 : 1e12;
}

Result<ExpectedPorts> parse_port_group(std::string_view group) {
  constexpr unsigned kMaxPorts = 1024;
  const std::size_t times = std::min(group.find_first_of("xX*"), group.find("×"));
  const auto count = whole_number(trimmed(group.substr(0, times)));
  if (times == group.npos || !count)
    return fail("'{}' is not a count of ports and their rate, such as 8x400G", group);
  const std::string_view rate =
      trimmed(group.substr(times + (group.substr(times).starts_with("×") ? sizeof "×" - 1 : 1)));
  const std::size_t end = std::min(rate.find_first_not_of("0123456789."), rate.size());
  const auto number = real_number(rate.substr(0, end));
  if (!number && lower_case(rate).find("dr") != std::string::npos)
    return fail("'{}' may be a link's width or a count of ports; give the count and Gb/s, such as 8x400G",
                group);
  if (!number) return fail("'{}' has no rate after the count, as 8x400G has", group);
  const Result<double> unit = bits_in_rate_unit(trimmed(rate.substr(end)));
  if (!unit) return fail("in '{}', {}", group, unit.error().message);
  if (*count == 0 || *count > kMaxPorts) return fail("in '{}', the count is not from 1 to 1,024", group);
  const double bits = *number * *unit;
  if (bits < 1e9 || bits > 6.4e12) return fail("in '{}', the rate is not from 1 to 6,400 Gb/s", group);
  if (end == rate.size() && *number < 10 && static_cast<double>(*count) > *number)
    return fail("'{}' may be the wrong way round; give the count first, and the rate with a G", group);
  return ExpectedPorts{static_cast<unsigned>(*count),
                       static_cast<std::uint64_t>(std::round(bits / 1e8)) * 100'000'000};
}

}  // namespace

std::string ExpectedPorts::text() const {
  return fmt::format("{}x{:g}G", count, static_cast<double>(bits_per_second) / 1e9);
}

Result<> add_expected_ports(std::string_view text, std::vector<ExpectedPorts>& expected) {
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(",+", start), text.size());
    const Result<ExpectedPorts> group = parse_port_group(trimmed(text.substr(start, end - start)));
    if (!group) return fail(group.error());
    const auto same = std::ranges::find(expected, group->bits_per_second, &ExpectedPorts::bits_per_second);
    if (same != expected.end())
      return fail("{} and {} have the same rate; give their total once", same->text(), group->text());
    expected.push_back(*group);
    start = end + 1;
  }
  std::ranges::sort(expected, std::greater(), &ExpectedPorts::bits_per_second);
  return {};
}

}  // namespace fabscope::model
