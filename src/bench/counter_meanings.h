// What it says about a test that a counter rose during it.
#pragma once

#include <string_view>

namespace fabscope::bench {

/// Empty for a counter that sound traffic moves. `name` is that of any driver, or of the kernel's protocols.
std::string_view meaning_of_counter(std::string_view name);

}  // namespace fabscope::bench
