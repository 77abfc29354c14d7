#include "bench/session/worker_pool.h"

#include <sys/eventfd.h>

#include <csignal>

#include "base/os/interrupt.h"
#include "bench/session/machine.h"

namespace fabscope::bench {
namespace {

extern "C" void only_wake(int /*signal*/) {}

}  // namespace

WorkerPool::WorkerPool(const TestStreams& test_streams, std::optional<std::uint32_t> first_cpu)
    : test_streams_(test_streams),
      workers_(test_streams.size()),
      ended_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  struct sigaction action{};
  action.sa_handler = only_wake;
  sigaction(SIGURG, &action, nullptr);
  try {
    for (std::uint32_t index = 0; index < test_streams.size(); ++index) {
      workers_[index].thread = std::thread(&WorkerPool::work, this, index,
                                           first_cpu ? std::optional(*first_cpu + index) : std::nullopt);
    }
  } catch (const std::system_error& error) {
    stop();
    give_up("starting a thread", error.code().message());
  }
}

void WorkerPool::work(std::size_t index, std::optional<std::uint32_t> cpu) {
  leave_interrupts_to_other_threads();
  sigset_t waking;
  sigemptyset(&waking);
  sigaddset(&waking, SIGURG);
  pthread_sigmask(SIG_UNBLOCK, &waking, nullptr);
  TestStream& test_stream = *test_streams_[index];
  try {
    const CpuPinning pinned(cpu);
    test_stream.started = Clock::now();
    test_stream.run();
    test_stream.initiating = false;
  } catch (Abort& abort) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(abort);
  }
  workers_[index].ended = true;
  eventfd_write(ended_.get(), 1);
}

std::optional<Abort> WorkerPool::take_failure() {
  eventfd_t count = 0;
  eventfd_read(ended_.get(), &count);
  const std::scoped_lock lock(mutex_);
  return std::exchange(failure_, std::nullopt);
}

void WorkerPool::order(TestStream::Order order) const {
  for (const auto& test_stream : test_streams_) test_stream->order.set(order);
}

void WorkerPool::wake(std::size_t test_stream) {
  if (Worker& worker = workers_[test_stream]; worker.thread.joinable() && !worker.ended)
    pthread_kill(worker.thread.native_handle(), SIGURG);
}

void WorkerPool::stop() {
  order(TestStream::Order::stop);
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    if (!workers_[index].thread.joinable()) continue;
    // A signal that comes between a test stream's look at its order and its system call is lost.
    for (; !workers_[index].ended; std::this_thread::sleep_for(200us)) wake(index);
    workers_[index].thread.join();
  }
}

}  // namespace fabscope::bench
