#include "mesh/job/messenger.h"

#include <poll.h>

#include "base/os/interrupt.h"
#include "base/text/parse.h"
#include "bench/protocol/net.h"

namespace fabscope::mesh {
namespace {

constexpr Duration kHeartbeatInterval = 1s;
/// Starts each message, since a heartbeat is one with no text.
constexpr char kMessageMark = '+';

}  // namespace

Messenger::Messenger(std::unique_ptr<Relay> relay, std::uint32_t rank,
                     std::span<const std::uint32_t> neighbours)
    : relay_(std::move(relay)), neighbours_{{rank, {}}} {
  for (const std::uint32_t neighbour : neighbours) neighbours_.try_emplace(neighbour);
  start_thread();
}

void Messenger::start_thread() {
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Messenger::run(const std::stop_token& stop) {
  constexpr int kWaitMilliseconds = 100;
  leave_interrupts_to_other_threads();
  std::unique_lock lock(mutex_);
  for (bench::Instant last = bench::Clock::now(); !stop.stop_requested() && !relay_->has_ended();) {
    const bench::Instant now = bench::Clock::now();
    // Any longer, and this process was itself stopped.
    pass_time(std::min<Duration>(now - std::exchange(last, now), kHeartbeatInterval));
    relay_->transfer();
    sort_arrivals();
    pollfd watched{relay_->descriptor(), relay_->events(), 0};
    lock.unlock();
    poll(&watched, 1, kWaitMilliseconds);
    lock.lock();
  }
}

void Messenger::pass_time(Duration step) {
  for (auto& [rank, neighbour] : neighbours_) neighbour.since_heard += step;
  if (!is_receiving_) work_left_ -= step;
  until_heartbeat_ -= step;
  if (until_heartbeat_ > 0s || is_finishing_ || (work_left_ < 0s && !is_receiving_)) return;
  until_heartbeat_ = kHeartbeatInterval;
  for (const auto& [rank, neighbour] : neighbours_) relay_->queue(fmt::format("{}\n", rank));
}

void Messenger::sort_arrivals() {
  while (const std::optional<std::string> message = relay_->take()) {
    const std::size_t end = message->find('\n');
    const std::uint64_t sender = whole_number(std::string_view(*message).substr(0, end)).value_or(UINT32_MAX);
    const auto from = neighbours_.find(static_cast<std::uint32_t>(sender));
    if (from == neighbours_.end() || end == std::string::npos) continue;
    from->second.since_heard = 0s;
    if (message->size() > end + 1) from->second.messages.push_back(message->substr(end + 2));
  }
  changed_.notify_all();
}

void Messenger::tell_relay(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  relay_->queue(message);
  relay_->transfer();
  sort_arrivals();
}

void Messenger::send(std::uint32_t to, std::string_view text) {
  tell_relay(fmt::format("{}\n{}{}", to, kMessageMark, text));
}

Result<std::optional<std::string>> Messenger::receive(std::uint32_t from, Duration heartbeat_timeout) {
  std::unique_lock lock(mutex_);
  Neighbour& neighbour = neighbours_.at(from);
  is_receiving_ = true;
  changed_.wait(lock, [&] {
    return !neighbour.messages.empty() || neighbour.since_heard > heartbeat_timeout || relay_->has_ended();
  });
  is_receiving_ = false;
  if (neighbour.messages.empty() && relay_->has_ended())
    return fail("{}", interrupted() ? "interrupted" : "fabscope-mpi has stopped");
  if (neighbour.messages.empty()) return std::nullopt;
  std::string message = std::move(neighbour.messages.front());
  neighbour.messages.pop_front();
  return message;
}

Duration Messenger::time_since_heard(std::uint32_t rank) {
  const std::scoped_lock lock(mutex_);
  return neighbours_.at(rank).since_heard;
}

void Messenger::limit_work(Duration limit) {
  const std::scoped_lock lock(mutex_);
  work_left_ = limit;
}

void Messenger::without_thread(const std::function<void()>& work) {
  thread_ = {};
  work();
  start_thread();
}

void Messenger::share_user() { tell_relay(fmt::format("user {} {}", getuid(), getgid())); }

bool Messenger::finish(Duration limit) {
  std::unique_lock lock(mutex_);
  is_finishing_ = true;
  relay_->queue("end");
  relay_->transfer();
  return changed_.wait_for(lock, limit, [&] { return relay_->has_ended(); });
}

}  // namespace fabscope::mesh
