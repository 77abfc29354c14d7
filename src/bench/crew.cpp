#include "bench/crew.h"

#include <sys/eventfd.h>

#include <csignal>

#include "base/interrupt.h"
#include "bench/machine.h"

namespace fabscope::bench {
namespace {

extern "C" void only_wake(int /*signal*/) {}

}  // namespace

Crew::Crew(const Lanes& lanes, std::optional<std::uint32_t> first_cpu)
    : lanes_(lanes), hands_(lanes.size()), ended_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  struct sigaction action{};
  action.sa_handler = only_wake;
  sigaction(SIGURG, &action, nullptr);
  try {
    for (std::uint32_t index = 0; index < lanes.size(); ++index) {
      hands_[index].thread =
          std::thread(&Crew::work, this, index, first_cpu ? std::optional(*first_cpu + index) : std::nullopt);
    }
  } catch (const std::system_error& error) {
    stop();
    give_up("starting a thread", error.code().message());
  }
}

void Crew::work(std::size_t index, std::optional<std::uint32_t> cpu) {
  leave_interrupts_to_other_threads();
  sigset_t waking;
  sigemptyset(&waking);
  sigaddset(&waking, SIGURG);
  pthread_sigmask(SIG_UNBLOCK, &waking, nullptr);
  Lane& lane = *lanes_[index];
  try {
    const Pinned pinned(cpu);
    lane.started = Clock::now();
    lane.run();
    lane.initiating = false;
  } catch (Abort& abort) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(abort);
  }
  hands_[index].ended = true;
  eventfd_write(ended_.get(), 1);
}

std::optional<Abort> Crew::take_failure() {
  eventfd_t count = 0;
  eventfd_read(ended_.get(), &count);
  const std::scoped_lock lock(mutex_);
  return std::exchange(failure_, std::nullopt);
}

void Crew::order(Lane::Order order) const {
  for (const auto& lane : lanes_) lane->order.set(order);
}

void Crew::wake(std::size_t lane) {
  if (Hand& hand = hands_[lane]; hand.thread.joinable() && !hand.ended)
    pthread_kill(hand.thread.native_handle(), SIGURG);
}

void Crew::stop() {
  order(Lane::Order::stop);
  for (std::size_t index = 0; index < hands_.size(); ++index) {
    if (!hands_[index].thread.joinable()) continue;
    // A signal that comes between a lane's look at its order and its system call is lost.
    for (; !hands_[index].ended; std::this_thread::sleep_for(200us)) wake(index);
    hands_[index].thread.join();
  }
}

}  // namespace fabscope::bench
