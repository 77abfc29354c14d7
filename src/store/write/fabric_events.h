// What changed in a fabric between two sweeps.
#pragma once

#include "model/history.h"

namespace fabscope::store {

/// Without their times.
std::vector<model::Event> fabric_changes(const model::Fabric& before, const model::Fabric& after);

}  // namespace fabscope::store
