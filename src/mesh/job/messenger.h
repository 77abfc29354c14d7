// Messages between a rank and its neighbours, and the heartbeats that show which of them still run.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "mesh/job/relay.h"

namespace fabscope::mesh {

/// A thread of its own sends the heartbeats, so that a long test is not taken for a hang. It also keeps the
/// time, which therefore stands still while the whole job is suspended.
class Messenger {
 public:
  /// The rank also sends heartbeats to itself, by way of the relay, which shows whether that runs.
  Messenger(std::unique_ptr<Relay> relay, std::uint32_t rank, std::span<const std::uint32_t> neighbours);

  void send(std::uint32_t to, std::string_view text);
  /// Nothing once no heartbeat has come from there for `heartbeat_timeout`. Fails if the relay has ended.
  Result<std::optional<std::string>> receive(std::uint32_t from, Duration heartbeat_timeout);
  /// How long nothing has come from there.
  [[nodiscard]] Duration time_since_heard(std::uint32_t rank);

  /// The heartbeats stop after this long outside `receive`, so that a rank that hangs in a driver is noticed.
  void limit_work(Duration limit);
  /// For what needs a process with one thread. No heartbeat goes out meanwhile.
  void without_thread(const std::function<void()>& work);
  /// Makes the relay the user that this process is.
  void share_user();
  /// Has the relay leave MPI. False if it has not within the limit.
  bool finish(Duration limit);

 private:
  struct Neighbour {
    std::deque<std::string> messages;
    Duration since_heard{};
  };

  void start_thread();
  void run(const std::stop_token& stop);
  void pass_time(Duration step);
  void sort_arrivals();
  void tell_relay(std::string_view message);

  /// Guards all that follows.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Relay> relay_;
  std::map<std::uint32_t, Neighbour> neighbours_;
  Duration until_heartbeat_{};
  Duration work_left_ = 1min;
  bool is_receiving_ = false;
  bool is_finishing_ = false;
  std::jthread thread_;
};

}  // namespace fabscope::mesh
