// Text that came from a user, a file or the fabric.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fabscope {

/// Text that cannot act on a terminal or break a line or a tab-separated column: whatever is
/// not printable UTF-8 is escaped as in a C string. Apply it once, where the text is written out.
std::string printable(std::string_view text);

/// The same, for a format that has its own way with quotation marks.
std::string printable_but_quotes(std::string_view text);

/// ASCII letters in lower case; other bytes as they are.
std::string lower_case(std::string_view text);

/// As `std::ranges::count`, and many times as fast.
std::uint64_t count_of(char letter, std::string_view text);

/// A key to sort devices by, shortest first, so that mlx5_2 comes before mlx5_10. It views `name`.
inline std::pair<std::size_t, std::string_view> device_order(std::string_view name) {
  return {name.size(), name};
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Without the ASCII white space at either end.
std::string_view trimmed(std::string_view text);

/// The items of lists such as "a,b".
std::vector<std::string> split_at_commas(std::span<const std::string> lists);

}  // namespace fabscope
