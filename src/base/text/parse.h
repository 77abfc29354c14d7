// Quantities as users type them. An error quotes the text and says what was expected.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"
#include "base/time.h"

namespace fabscope {

/// Digits of that base and nothing else.
std::optional<std::uint64_t> whole_number(std::string_view text, int base = 10);

/// A finite number that is not negative, such as "2.5" or "1e-12", and nothing else.
std::optional<double> real_number(std::string_view text);

/// Decimal, or hexadecimal after "0x", from `min` to `max`.
Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t min = 0,
                                  std::uint64_t max = UINT64_MAX);

/// Bytes: "512", "64KiB", "1.5GB". k, M, G and T are powers of 1000, and Ki, Mi, Gi and Ti of 1024.
Result<std::uint64_t> parse_size(std::string_view text);

/// Refuses the unit "M", which is months to some tools and minutes to others.
Result<> check_time_units(std::string_view text);

/// Seconds, or a number with ns, us, ms, s, m, h or d. At most a century.
Result<Duration> parse_duration(std::string_view text);

/// "mlx5_0" or "mlx5_0:1"
Result<DeviceChoice> parse_device(std::string_view text);

}  // namespace fabscope
