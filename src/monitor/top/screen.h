// `top` on a terminal.
#pragma once

#include "monitor/top/viewer.h"

namespace fabscope::monitor {

/// Until the user quits or `is_over` says so. `notice` gives what has gone wrong elsewhere, if anything.
Result<> show_on_terminal(Viewer& viewer, const std::function<std::string()>& notice,
                          const std::function<bool()>& is_over);

}  // namespace fabscope::monitor
