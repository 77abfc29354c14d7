// The threads that run a test's lanes.
#pragma once

#include <mutex>
#include <thread>

#include "bench/lane.h"

namespace fabscope::bench {

/// A sleeping lane is woken with SIGURG, whose handler this sets, for the whole process, to one that does
/// nothing. Unlike a timeout on each call, that costs a running lane nothing.
class Crew {
 public:
  /// Starts them, the first on `first_cpu` and the others on those that follow.
  Crew(const Lanes& lanes, std::optional<std::uint32_t> first_cpu);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(); }

  /// Readable once a lane has ended, until the next `take_failure`.
  [[nodiscard]] int descriptor() const { return ended_.get(); }
  /// That of the first lane to fail.
  std::optional<Abort> take_failure();

  void order(Lane::Order order) const;
  /// Interrupts any system call in which that lane waits.
  void wake(std::size_t lane);
  /// Returns when every thread has ended.
  void stop();

 private:
  struct Hand {
    std::thread thread;
    std::atomic<bool> ended = false;
  };

  void work(std::size_t index, std::optional<std::uint32_t> cpu);

  const Lanes& lanes_;
  std::vector<Hand> hands_;
  Descriptor ended_;
  std::mutex mutex_;
  std::optional<Abort> failure_;
};

}  // namespace fabscope::bench
