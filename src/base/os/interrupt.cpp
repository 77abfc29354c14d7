#include "base/os/interrupt.h"

#include <atomic>
#include <csignal>

namespace fabscope {
namespace {

std::atomic<bool> signal_seen = false;

extern "C" void note_signal(int /*signal*/) { signal_seen = true; }

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void leave_interrupts_to_other_threads() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool interrupted() { return signal_seen; }

void interrupt() { signal_seen = true; }

}  // namespace fabscope
