// The connections of the metrics server that are in one stage, and which of them must go.
#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <unordered_map>

#include "base/time.h"

namespace fabscope::monitor {

/// There is always room for a newcomer, because the client that has made no progress for longest is hung up
/// on. Addresses play no part, so clients that share Prometheus's address gain nothing by it.
class ClientQueue {
 public:
  /// `time_limit` is for the whole stage, however steadily a client trickles.
  ClientQueue(std::size_t capacity, Duration time_limit) : capacity_(capacity), time_limit_(time_limit) {}

  /// The socket is borrowed until `remove`.
  void add(int socket);
  void note_progress(int socket);
  /// False if it was not there, which includes one that was hung up on.
  bool remove(int socket);
  void hang_up_on_overdue();

 private:
  struct Client {
    int socket;
    std::chrono::steady_clock::time_point deadline;
  };

  void hang_up(int socket);

  std::size_t capacity_;
  Duration time_limit_;
  /// In the order of their latest progress.
  std::list<Client> clients_;
  std::unordered_map<int, std::list<Client>::iterator> places_;
};

}  // namespace fabscope::monitor
