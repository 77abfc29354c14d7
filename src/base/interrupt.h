// Ctrl-C and SIGTERM as a request to stop and report what has been gathered.
#pragma once

namespace fabscope {

/// The first signal sets `interrupted()` and ends any blocked read; a second one ends the process.
void catch_interrupts();

bool interrupted();

}  // namespace fabscope
