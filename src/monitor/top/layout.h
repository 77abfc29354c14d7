// The lines of a screen, for a terminal of any width. Their text is printable.
#pragma once

#include "monitor/top/port_ranking.h"

namespace fabscope::monitor {

/// Cut or padded to exactly that many columns. What the locale cannot show becomes a question mark.
std::string fitted(std::string_view text, std::size_t width);

std::string table_heading(const PortRanking& ranking, std::size_t width, Order order);
std::string table_line(const PortRanking& ranking, const PortRanking::Row& row, std::size_t width,
                       Order order);

std::vector<std::string> detail_lines(const PortRanking& ranking, std::span<const EndDetail> ends,
                                      std::size_t width);

}  // namespace fabscope::monitor
