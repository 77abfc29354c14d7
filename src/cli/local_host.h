// This machine, or a saved tree, for `check --local`.
#pragma once

#include "evidence/host.h"
#include "evidence/problem.h"

namespace fabscope::cli {

/// Reads the adapters, takes the earlier sample from the file `state`, and leaves this one there.
evidence::Host examine_host(const std::optional<std::string>& sysfs, const std::optional<std::string>& state,
                            std::vector<evidence::Problem>& problems);

}  // namespace fabscope::cli
