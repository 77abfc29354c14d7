// Times requests from the tap until their acknowledgement passes it.
#pragma once

#include <optional>
#include <vector>

#include "base/histogram.h"
#include "base/serial.h"
#include "model/flow.h"

namespace fabscope::packets {

class AckTimer {
 public:
  /// Requests that find this many ahead of them go untimed.
  static constexpr std::ptrdiff_t kMaxWaiting = 256;

  void start(Position at, Time time) {
    if (waiting_ == kMaxWaiting) return;
    if (waiting_ > 0) {
      if (std::ssize(behind_) >= 2 * kMaxWaiting)
        behind_.erase(behind_.begin(), behind_.end() - (waiting_ - 1));
      behind_.push_back({at, time});
    } else {
      oldest_ = {at, time};
    }
    ++waiting_;
  }

  /// Everything before `next` has arrived.
  void stop(Position next, Time time) {
    while (waiting_ > 0 && oldest_.at < next) {
      latencies_.add(static_cast<std::uint64_t>(elapsed(oldest_.time, time).count()));
      if (--waiting_ == 0) return;
      oldest_ = *(behind_.end() - waiting_);
      if (waiting_ == 1) behind_.clear();
    }
  }

  /// After a retransmission nobody can say which copy an acknowledgement answers (Karn's rule).
  void cancel() {
    waiting_ = 0;
    behind_.clear();
  }

  [[nodiscard]] bool waits_first_for(Position at) const { return waiting_ > 0 && oldest_.at == at; }
  [[nodiscard]] std::optional<Time> waiting_since() const {
    return waiting_ > 0 ? std::optional(oldest_.time) : std::nullopt;
  }

  /// Zero until there are enough samples to trust.
  [[nodiscard]] Duration quickest() const { return trusted() ? as_duration(latencies_.min()) : Duration(); }
  [[nodiscard]] Duration usual() const { return trusted() ? as_duration(latencies_.mean()) : Duration(); }

  [[nodiscard]] std::optional<model::Latency> summary() const {
    if (latencies_.count() == 0) return std::nullopt;
    return model::Latency{latencies_.count(),
                          as_duration(latencies_.min()),
                          as_duration(latencies_.mean()),
                          as_duration(latencies_.percentile(0.5)),
                          as_duration(latencies_.percentile(0.99)),
                          as_duration(latencies_.percentile(0.999)),
                          as_duration(latencies_.max())};
  }

 private:
  struct TimedRequest {
    Position at;
    Time time;
  };

  static Duration as_duration(std::uint64_t nanoseconds) {
    return Duration(static_cast<Duration::rep>(nanoseconds));
  }
  [[nodiscard]] bool trusted() const { return latencies_.count() >= 4; }

  std::ptrdiff_t waiting_ = 0;
  TimedRequest oldest_{};
  Histogram latencies_;
  std::vector<TimedRequest> behind_;  ///< its last `waiting_ - 1` are the others
};

}  // namespace fabscope::packets
