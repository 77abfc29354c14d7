// Ctrl-C and SIGTERM as a request to stop and report what has been gathered.
#pragma once

namespace fabscope {

/// The first signal sets `interrupted()` and ends any blocked read; a second one ends the process.
void catch_interrupts();

/// For a worker thread, so that a signal reaches the thread that may be blocked in a read.
void leave_interrupts_to_other_threads();

bool interrupted();
/// As if a signal had come, so that other threads stop.
void interrupt();

}  // namespace fabscope
