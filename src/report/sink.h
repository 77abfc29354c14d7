#pragma once

#include <functional>
#include <string_view>

namespace fabscope::report {

/// Takes a document piece by piece, so that a long one is never whole in memory.
using Sink = std::function<void(std::string_view)>;

}  // namespace fabscope::report
