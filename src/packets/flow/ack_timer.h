// Times requests from the tap until their acknowledgement passes it.
#pragma once

#include <optional>
#include <vector>

#include "base/histogram.h"
#include "base/serial.h"
#include "evidence/flow.h"

namespace fabscope::packets {

class AckTimer {
 public:
  /// Requests that find this many ahead of them go untimed.
  static constexpr std::size_t kMostWaiting = 256;

  void start(Position at, Time time) {
    if (waiting_.size() - head_ == kMostWaiting) return;
    if (head_ >= kMostWaiting) drop_answered();
    waiting_.push_back({at, time});
  }

  /// Everything before `next` has arrived.
  void stop(Position next, Time time) {
    for (; head_ < waiting_.size() && waiting_[head_].at < next; ++head_) {
      latencies_.add(static_cast<std::uint64_t>(elapsed(waiting_[head_].time, time).count()));
    }
    if (head_ == waiting_.size()) cancel();
  }

  /// After a resend nobody can say which copy an acknowledgement answers (Karn's rule).
  void cancel() {
    waiting_.clear();
    head_ = 0;
  }

  [[nodiscard]] bool waits_first_for(Position at) const {
    return head_ < waiting_.size() && waiting_[head_].at == at;
  }

  /// Zero until there are enough samples to trust.
  [[nodiscard]] Duration quickest() const { return trusted() ? as_duration(latencies_.min()) : Duration(); }
  [[nodiscard]] Duration usual() const { return trusted() ? as_duration(latencies_.mean()) : Duration(); }

  [[nodiscard]] std::optional<evidence::Latency> summary() const {
    if (latencies_.count() == 0) return std::nullopt;
    return evidence::Latency{latencies_.count(),
                             as_duration(latencies_.min()),
                             as_duration(latencies_.mean()),
                             as_duration(latencies_.percentile(0.5)),
                             as_duration(latencies_.percentile(0.99)),
                             as_duration(latencies_.percentile(0.999)),
                             as_duration(latencies_.max())};
  }

 private:
  struct Waiting {
    Position at;
    Time time;
  };

  static Duration as_duration(std::uint64_t nanoseconds) {
    return Duration(static_cast<Duration::rep>(nanoseconds));
  }
  [[nodiscard]] bool trusted() const { return latencies_.count() >= 4; }

  void drop_answered() {
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(head_));
    head_ = 0;
  }

  std::vector<Waiting> waiting_;
  std::size_t head_ = 0;
  Histogram latencies_;
};

}  // namespace fabscope::packets
