// The queue in which tests wait for their turn.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>

#include "base/time.h"

namespace fabscope::bench {

/// A place in the queue, for as long as it lives.
class QueueTicket {
 public:
  struct Turn {
    std::string group;
    /// How many more tests may join it. One that leaves makes no room, so that no group runs for ever.
    std::size_t vacancies = 0;
    std::size_t holders = 0;
  };
  struct Queue {
    std::mutex mutex;
    std::condition_variable moved;
    std::list<Turn> turns;
  };

  /// Up to `size` tickets of one `group` share a turn.
  QueueTicket(Queue& queue, const std::string& group, std::size_t size);
  QueueTicket(const QueueTicket&) = delete;
  QueueTicket& operator=(const QueueTicket&) = delete;
  ~QueueTicket();

  /// How many turns are still ahead after waiting for up to that long.
  [[nodiscard]] std::uint64_t wait(Duration limit) const;

 private:
  Queue& queue_;
  std::list<Turn>::iterator turn_;
};

}  // namespace fabscope::bench
