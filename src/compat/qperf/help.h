// The pages of `qperf --help`.
#pragma once

#include <optional>
#include <string>

namespace fabscope::compat {

/// Nothing if there is no such topic.
std::optional<std::string> qperf_help(std::string_view topic);

}  // namespace fabscope::compat
