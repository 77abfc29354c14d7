#include "bench/server/queue_ticket.h"

#include <algorithm>

namespace fabscope::bench {

QueueTicket::QueueTicket(Queue& queue, const std::string& group, std::size_t size) : queue_(queue) {
  const std::scoped_lock lock(queue_.mutex);
  turn_ = std::ranges::find_if(queue_.turns,
                               [&](const Turn& turn) { return turn.vacancies > 0 && turn.group == group; });
  if (turn_ == queue_.turns.end()) turn_ = queue_.turns.insert(turn_, {group, size});
  --turn_->vacancies;
  ++turn_->holders;
}

QueueTicket::~QueueTicket() {
  const std::scoped_lock lock(queue_.mutex);
  if (--turn_->holders == 0) queue_.turns.erase(turn_);
  queue_.moved.notify_all();
}

std::uint64_t QueueTicket::wait(Duration limit) const {
  std::unique_lock lock(queue_.mutex);
  queue_.moved.wait_for(lock, limit, [&] { return queue_.turns.begin() == turn_; });
  return static_cast<std::uint64_t>(std::distance(queue_.turns.begin(), turn_));
}

}  // namespace fabscope::bench
