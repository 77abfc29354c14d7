#include "base/os/interrupt.h"

#include <atomic>
#include <csignal>

namespace fabscope {
namespace {

std::atomic<bool> signal_seen = false;

extern "C" void note_signal(int /*signal*/) { signal_seen = true; }

void mask_interrupts(int how, sigset_t* before) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(how, &signals, before);
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void leave_interrupts_to_other_threads() { mask_interrupts(SIG_BLOCK, nullptr); }

InterruptMask::InterruptMask(Mode mode) {
  mask_interrupts(mode == Mode::take ? SIG_UNBLOCK : SIG_BLOCK, &before_);
}

InterruptMask::~InterruptMask() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

bool interrupted() { return signal_seen; }

void interrupt() { signal_seen = true; }

}  // namespace fabscope
