// The queue pair that a sniffer delivers to, and its buffers.
#pragma once

#include <array>

#include "verbs/device.h"
#include "verbs/memory.h"
#include "verbs/stamped_queue.h"

namespace fabscope::capture {

/// Nothing in it allocates or calls the kernel between `create` and `sleep`.
class Receiver {
 public:
  using Arrival = verbs::StampedQueue::Arrival;

  struct Shape {
    std::uint8_t port = 1;
    /// A raw-packet queue pair, and not UD.
    bool ethernet = false;
    std::uint32_t buffers = 0;
    std::uint32_t buffer_size = 0;
  };

  /// With every buffer posted, and ready to receive. `device` must outlive it.
  static Result<std::unique_ptr<Receiver>> create(const verbs::Device& device, const Shape& shape);

  Receiver(const Shape& shape, verbs::Owned<ibv_pd> domain, verbs::Region memory, verbs::StampedQueue queue);

  [[nodiscard]] ibv_qp* queue_pair() const { return pair_.get(); }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] bool has_adapter_clock() const { return queue_.has_adapter_clock(); }

  /// The next batch, which may be empty. Its buffers are the caller's until `give_back`.
  Result<std::span<const Arrival>> poll();
  [[nodiscard]] Bytes data(const Arrival& arrival) const {
    return memory_.bytes().subspan(arrival.id * shape_.buffer_size,
                                   std::min(arrival.length, shape_.buffer_size));
  }
  /// Posts them again, with one ring of the doorbell.
  Result<> give_back(std::span<const Arrival> arrivals);

  /// The first call asks for an event and returns at once, so that the caller polls once more. False
  /// if nothing came within `limit`. Fails if the adapter has.
  Result<bool> sleep(std::chrono::milliseconds limit);

 private:
  static constexpr std::size_t kBatch = verbs::StampedQueue::kBatch;

  Result<> connect();
  [[nodiscard]] Result<> read_device_event() const;

  Shape shape_;
  // The queue pair goes first: some adapters fault if their memory does.
  verbs::Owned<ibv_pd> domain_;
  verbs::Region memory_;
  verbs::StampedQueue queue_;
  verbs::Owned<ibv_qp> pair_;
  bool armed_ = false;

  std::array<Arrival, kBatch> arrivals_;
  std::array<ibv_sge, kBatch> pieces_{};
  std::array<ibv_recv_wr, kBatch> requests_{};
};

}  // namespace fabscope::capture
