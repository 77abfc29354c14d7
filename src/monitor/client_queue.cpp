#include "monitor/client_queue.h"

#include <sys/socket.h>

namespace fabscope::monitor {

void ClientQueue::add(int socket) {
  if (clients_.size() >= capacity_) hang_up(clients_.front().socket);
  places_[socket] = clients_.insert(clients_.end(), {socket, std::chrono::steady_clock::now() + time_limit_});
}

void ClientQueue::note_progress(int socket) {
  if (const auto place = places_.find(socket); place != places_.end())
    clients_.splice(clients_.end(), clients_, place->second);
}

bool ClientQueue::remove(int socket) {
  const auto place = places_.find(socket);
  if (place == places_.end()) return false;
  clients_.erase(place->second);
  places_.erase(place);
  return true;
}

void ClientQueue::hang_up_on_overdue() {
  const auto now = std::chrono::steady_clock::now();
  for (auto next = clients_.begin(); next != clients_.end();) {
    const Client client = *next++;
    if (client.deadline < now) hang_up(client.socket);
  }
}

void ClientQueue::hang_up(int socket) {
  // Otherwise the kernel would keep an answer that was never read.
  const linger discard{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &discard, sizeof discard);
  // Its owner then finds it ended, and closes it.
  shutdown(socket, SHUT_RDWR);
  remove(socket);
}

}  // namespace fabscope::monitor
