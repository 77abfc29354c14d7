#include "capture/process/signals.h"

#include <atomic>
#include <csignal>

namespace fabscope::capture {
namespace {

std::atomic<int> stopping_signal = 0;
std::atomic<bool> trigger_signalled = false;

extern "C" void note_stop_signal(int signal) { stopping_signal = signal; }
extern "C" void note_trigger_signal(int /*signal*/) { trigger_signalled = true; }

void set_handler(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_capture_signals() {
  set_handler(SIGINT, note_stop_signal);
  set_handler(SIGTERM, note_stop_signal);
  set_handler(SIGUSR1, note_trigger_signal);
  set_handler(SIGPIPE, SIG_IGN);
  set_handler(SIGXFSZ, SIG_IGN);
  // A capture that waits all night under nohup must outlive its terminal.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) set_handler(SIGHUP, note_stop_signal);
}

int stop_signal() { return stopping_signal; }

bool take_trigger_signal() { return trigger_signalled && trigger_signalled.exchange(false); }

}  // namespace fabscope::capture
