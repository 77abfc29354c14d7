#pragma once

#include <string>
#include <string_view>

namespace fabscope::report {

/// Text as one cell of RFC 4180. What a spreadsheet would take for a formula gains an apostrophe.
std::string csv_cell(std::string_view text);

/// The same, made `printable` but for its quotation marks, which CSV has its own way with.
std::string printable_csv_cell(std::string_view text);

}  // namespace fabscope::report
