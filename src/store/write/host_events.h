// What changed on a host between two sweeps.
#pragma once

#include "model/history.h"

namespace fabscope::store {

/// Without their times.
std::vector<model::Event> host_changes(const model::Host& before, const model::Host& after);

}  // namespace fabscope::store
