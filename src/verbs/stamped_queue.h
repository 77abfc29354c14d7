// A completion queue for receives, with the time of each if the adapter keeps one.
#pragma once

#include <optional>
#include <span>

#include "base/time.h"
#include "verbs/owned.h"

namespace fabscope::verbs {

/// To sleep: `arm`, `poll` once more, wait on `descriptor`, then `take_event`.
class StampedQueue {
 public:
  static constexpr std::size_t kBatch = 64;

  struct Arrival {
    std::uint64_t id = 0;
    Time time;
    std::uint32_t length = 0;
    ibv_wc_status status = IBV_WC_SUCCESS;
  };

  /// Takes the adapter's clock if it offers one, or else the host's.
  static Result<StampedQueue> create(ibv_context* context, unsigned entries);
  /// No queue pair may use the queue yet.
  Result<> use_host_clock(unsigned entries);

  [[nodiscard]] ibv_cq* get() const { return queue_.get(); }
  [[nodiscard]] int descriptor() const { return channel_->fd; }
  /// Otherwise the arrivals of one `poll` share the time of that call.
  [[nodiscard]] bool has_adapter_clock() const { return extended_ != nullptr; }

  /// How many it gave; negative if the queue has failed.
  int poll(std::span<Arrival, kBatch> into);
  Result<> arm() const;
  void take_event() const;

 private:
  /// An adapter's free-running counter, tied to the host's clock once. mlx5 also offers a wall clock, but
  /// that is not in nanoseconds on every adapter, and a poll that meets an update of it loses its completion.
  struct Ticks {
    Time time_of(std::uint64_t reading);

    Time origin;
    std::uint64_t mask = 0;
    std::int64_t kilohertz = 0;
    std::uint64_t latest = 0;
    std::int64_t elapsed = 0;
  };

  StampedQueue() = default;
  static std::optional<Ticks> read_ticks(ibv_context* context);
  [[nodiscard]] int poll_plain(std::span<Arrival, kBatch> into) const;

  Owned<ibv_comp_channel> channel_;
  Owned<ibv_cq> queue_;
  ibv_cq_ex* extended_ = nullptr;
  Ticks ticks_;
};

}  // namespace fabscope::verbs
