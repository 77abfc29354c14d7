// Giving up root in a process that goes on to run link tests.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"

namespace fabscope::bench {

/// Drops every capability, and turns root into `user`, else the user behind sudo, else nobody. It keeps just
/// what RDMA tests need: the groups of the device files, and the right to lock memory. `warn` is told if the
/// process has to stay root, which is an error only if a user was named. The process must have one thread.
Result<> give_up_root(const std::optional<std::string>& user,
                      const std::function<void(const std::string&)>& warn);

}  // namespace fabscope::bench
