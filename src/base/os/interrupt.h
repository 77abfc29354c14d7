// Ctrl-C and SIGTERM as a request to stop and report what has been gathered.
#pragma once

#include <csignal>

namespace fabscope {

/// The first signal sets `interrupted()` and ends any blocked read; a second one ends the process.
void catch_interrupts();

/// For a worker thread, so that a signal reaches the thread that may be blocked in a read.
void leave_interrupts_to_other_threads();

/// Has this thread take the two signals, or leave them to others, for as long as it lives.
class InterruptMask {
 public:
  enum class Mode : bool { take, leave };

  explicit InterruptMask(Mode mode);
  InterruptMask(const InterruptMask&) = delete;
  InterruptMask& operator=(const InterruptMask&) = delete;
  ~InterruptMask();

 private:
  sigset_t before_{};
};

bool interrupted();
/// As if a signal had come, so that other threads stop.
void interrupt();

}  // namespace fabscope
