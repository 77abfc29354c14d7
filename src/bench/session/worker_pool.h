// The threads that run a test's streams.
#pragma once

#include <mutex>
#include <thread>

#include "bench/session/test_stream.h"

namespace fabscope::bench {

/// A sleeping test stream is woken with SIGURG, whose handler this sets, for the whole process, to one that
/// does nothing. Unlike a timeout on each call, that costs a running test stream nothing.
class WorkerPool {
 public:
  /// Starts them, the first on `first_cpu` and the others on those that follow.
  WorkerPool(const TestStreams& test_streams, std::optional<std::uint32_t> first_cpu);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { stop(); }

  /// Readable once a test stream has ended, until the next `take_failure`.
  [[nodiscard]] int descriptor() const { return ended_.get(); }
  /// That of the first test stream to fail.
  std::optional<Abort> take_failure();

  void order(TestStream::Order order) const;
  /// Interrupts any system call in which that test stream waits.
  void wake(std::size_t test_stream);
  /// Returns when every thread has ended.
  void stop();

 private:
  struct Worker {
    std::thread thread;
    std::atomic<bool> ended = false;
  };

  void work(std::size_t index, std::optional<std::uint32_t> cpu);

  const TestStreams& test_streams_;
  std::vector<Worker> workers_;
  Descriptor ended_;
  std::mutex mutex_;
  std::optional<Abort> failure_;
};

}  // namespace fabscope::bench
