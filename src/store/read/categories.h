// What a counter is about, going by its name: drivers bring names of their own.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fabscope::store {

enum class Category : std::uint8_t { errors, discards, congestion, traffic, other };

inline constexpr std::array<std::string_view, 4> kCategoryNames{"errors", "discards", "congestion",
                                                                "traffic"};

inline constexpr std::string_view kSentBytes = "port_xmit_bytes";
inline constexpr std::string_view kReceivedBytes = "port_rcv_bytes";

Category category_of(std::string_view counter);

/// Errors and discards: what a healthy port never counts.
inline bool is_error(std::string_view counter) { return category_of(counter) <= Category::discards; }

}  // namespace fabscope::store
