// What changed on a host between two sweeps.
#pragma once

#include "evidence/history.h"

namespace fabscope::history {

/// Without their times.
std::vector<evidence::Event> host_changes(const evidence::Host& before, const evidence::Host& after);

}  // namespace fabscope::history
