#include "base/text/units.h"

#include <fmt/core.h>

#include <cmath>

namespace fabscope {

std::string three_digits(double value) {
  if (value >= 99.95) return fmt::format("{:.0f}", value);
  if (value >= 9.995) return fmt::format("{:.1f}", value);
  return fmt::format("{:.2f}", value);
}

std::string grouped(std::uint64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string readable_bytes(double bytes) {
  if (bytes < 999.5) return fmt::format("{:.0f} B", bytes);
  for (const char* unit : {" kB", " MB", " GB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return three_digits(bytes) + unit;
  }
  return three_digits(bytes / 1000) + " TB";
}

std::string with_prefix(double value) {
  constexpr std::string_view kPrefixes = " kMGTPE";
  std::size_t power = 0;
  for (; value >= 999.5 && power + 1 < kPrefixes.size(); ++power) value /= 1000;
  if (power > 0) return fmt::format("{} {}", three_digits(value), kPrefixes[power]);
  if (value < 0.1) return fmt::format("{:.2g}", value);
  return value == std::floor(value) ? fmt::format("{}", value) : three_digits(value);
}

double share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent(double fraction) {
  const double value = fraction * 100;
  if (value >= 9.95) return fmt::format("{:.0f}%", value);
  if (value > 0 && value < 0.001) return "under 0.001%";
  return fmt::format("{:.2g}%", value);
}

}  // namespace fabscope
