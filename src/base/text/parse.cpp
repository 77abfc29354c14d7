#include "base/text/parse.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text/text.h"

namespace fabscope {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

/// A number and then one of `units`, in either case.
std::optional<double> scaled(std::string_view text, std::span<const Unit> units) {
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto number = real_number(text.substr(0, digits));
  const std::string suffix = lower_case(trimmed(text.substr(digits)));
  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  if (!number || unit == units.end()) return std::nullopt;
  return *number * unit->factor;
}

}  // namespace

std::optional<std::uint64_t> whole_number(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> real_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) || value < 0)
    return std::nullopt;
  return value;
}

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t min, std::uint64_t max) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const auto value = is_hex ? whole_number(text.substr(2), 16) : whole_number(text);
  if (value && *value >= min && *value <= max) return *value;
  if (max == UINT64_MAX) return fail("'{}' is not a whole number of at least {}", text, min);
  return fail("'{}' is not a whole number from {} to {}", text, min, max);
}

Result<std::uint64_t> parse_size(std::string_view text) {
  static constexpr auto kUnits = std::to_array<Unit>({
      {"", 1},
      {"b", 1},
      {"k", 1e3},
      {"kb", 1e3},
      {"ki", 0x1p10},
      {"kib", 0x1p10},
      {"m", 1e6},
      {"mb", 1e6},
      {"mi", 0x1p20},
      {"mib", 0x1p20},
      {"g", 1e9},
      {"gb", 1e9},
      {"gi", 0x1p30},
      {"gib", 0x1p30},
      {"t", 1e12},
      {"tb", 1e12},
      {"ti", 0x1p40},
      {"tib", 0x1p40},
  });
  const auto bytes = scaled(text, kUnits);
  if (!bytes || *bytes >= 0x1p62) return fail("'{}' is not a size such as 512, 64KiB or 1.5GB", text);
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

Result<> check_time_units(std::string_view text) {
  const auto is_letter = [&](std::size_t index) {
    return index < text.size() && std::isalpha(static_cast<unsigned char>(text[index])) != 0;
  };
  for (std::size_t index = 1; index < text.size(); ++index) {
    if (text[index] == 'M' && !is_letter(index - 1) && !is_letter(index + 1))
      return fail("the M of '{}' may be minutes or months; write min, or mo in an age", text);
  }
  return {};
}

Result<Duration> parse_duration(std::string_view text) {
  static constexpr auto kUnits = std::to_array<Unit>({
      {"", 1e9},
      {"ns", 1},
      {"us", 1e3},
      {"ms", 1e6},
      {"s", 1e9},
      {"m", 60e9},
      {"min", 60e9},
      {"h", 3600e9},
      {"d", 86400e9},
  });
  constexpr double kCentury = 3.16e18;
  if (const Result<> clear = check_time_units(text); !clear) return fail(clear.error());
  const auto nanoseconds = scaled(text, kUnits);
  if (!nanoseconds || *nanoseconds > kCentury)
    return fail("'{}' is not a length of time such as 5, 0.5, 200ms or 2h", text);
  return Duration(std::llround(*nanoseconds));
}

Result<DeviceChoice> parse_device(std::string_view text) {
  const std::size_t colon = text.find(':');
  DeviceChoice choice{std::string(text.substr(0, colon))};
  if (colon != std::string_view::npos) {
    if (const auto port = parse_count(text.substr(colon + 1), 0, 254))
      choice.port = static_cast<unsigned>(*port);
  }
  if (choice.name.empty() || choice.name.find('/') != std::string::npos ||
      (colon != std::string_view::npos && !choice.port))
    return fail("'{}' is not a device such as mlx5_0 or mlx5_0:1", text);
  return choice;
}

}  // namespace fabscope
