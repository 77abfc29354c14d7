// Callers that share a state file take turns.
#pragma once

#include <string>

#include "base/os/descriptor.h"
#include "base/result.h"

namespace fabscope::host {

/// Held until the descriptor is closed. Fails if another process keeps its turn for longer than a check can
/// take. A path that cannot be opened gives no lock and no error, which is for its reader to report.
Result<Descriptor> lock_state(const std::string& path);

}  // namespace fabscope::host
