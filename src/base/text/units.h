// Quantities as an operator reads them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fabscope {

/// At least three significant digits for a value of 1 or more, never with an exponent.
std::string three_digits(double value);

/// "1,234,567"
std::string grouped(std::uint64_t count);

/// "1 packet", "1,200 packets". The noun must take a plain "s".
std::string counted(std::uint64_t count, std::string_view noun);

/// Powers of 1000: "512 B", "1.07 MB".
std::string readable_bytes(double bytes);

/// The same for any count: "0.003", "40", "1.07 M".
std::string with_prefix(double value);

/// `part` as a share of `whole`, which is 0 when there is no whole.
double share(std::uint64_t part, std::uint64_t whole);

/// "12%", "0.35%"
std::string percent(double fraction);

}  // namespace fabscope
