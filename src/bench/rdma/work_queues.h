// Posts work requests and reaps their completions. Every request is built in advance, and nothing allocates.
#pragma once

#include "bench/rdma/endpoint.h"

namespace fabscope::bench {

/// A list that is linked once. Its last `count` entries go out in one call, with one doorbell.
template <typename Request>
class Chain {
 public:
  Chain(Request model, ibv_sge piece) {
    for (std::size_t index = 0; index < kLargestBatch; ++index) {
      pieces_[index] = piece;
      requests_[index] = model;
      requests_[index].next = index + 1 < kLargestBatch ? &requests_[index + 1] : nullptr;
      requests_[index].sg_list = &pieces_[index];
      // To some adapters a length of zero means 2 GiB.
      requests_[index].num_sge = piece.length == 0 ? 0 : 1;
    }
  }
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  std::span<Request> last(std::size_t count) { return std::span(requests_).last(count); }

 private:
  std::array<Request, kLargestBatch> requests_{};
  std::array<ibv_sge, kLargestBatch> pieces_{};
};

/// Any call may throw Abort.
class WorkQueues {
 public:
  /// The id of every receive. That of a signalled send is the number of sends up to and including it.
  static constexpr std::uint64_t kReceive = UINT64_MAX;

  /// Fills the receive queue. `end` must outlive it.
  WorkQueues(const Job& job, const Endpoint& end);

  /// The requests that `post` will send next, for any that must differ to be changed.
  std::span<ibv_send_wr> next(std::size_t count) { return sends_.last(count); }

  /// Only the last can be signalled, and its completion stands for all before it.
  void post(std::size_t count, bool signalled) {
    const std::span<ibv_send_wr> chain = sends_.last(count);
    posted_ += count;
    chain.back().wr_id = posted_;
    chain.back().send_flags = send_flags_ | (signalled ? unsigned{IBV_SEND_SIGNALED} : 0U);
    ibv_send_wr* refused = nullptr;
    if (const int status = ibv_post_send(end_.sender.get(), chain.data(), &refused); status != 0) [[unlikely]]
      failed_to("post a send", status);
  }

  /// At most kLargestBatch.
  void post_receives(std::size_t count);

  /// Only successes; empty if there are none yet.
  [[gnu::always_inline]] std::span<const ibv_wc> poll() {
    const int count = end_.completions.poll(completions_);
    if (count < 0) [[unlikely]]
      failed_to("poll the completion queue", EIO);  // the providers' codes are their own
    const auto found = std::span(completions_).first(static_cast<std::size_t>(count));
    for (const ibv_wc& completion : found) {
      if (completion.status != IBV_WC_SUCCESS) [[unlikely]]
        explain(completion);
    }
    return found;
  }

  /// Like `poll`, but waits. Empty after a signal, and now and then while polling, so that orders are seen.
  std::span<const ibv_wc> wait() {
    const std::span<const ibv_wc> found = poll();
    return found.empty() ? wait_longer() : found;
  }

  [[nodiscard]] std::uint64_t posted() const { return posted_; }

  /// The slot that the `index`th message lands in, without its headroom, as a part of the sink's `bytes`.
  [[nodiscard]] MutableBytes slot(std::uint64_t index) const {
    const Geometry& geometry = end_.geometry;
    const std::size_t start = geometry.slots == 1 ? 0 : index % geometry.slots * geometry.slot_size;
    return end_.sink.bytes().subspan(start, geometry.slot_size).subspan(geometry.headroom);
  }

 private:
  std::span<const ibv_wc> wait_longer();
  [[noreturn]] static void failed_to(std::string_view action, int status);
  [[noreturn]] void explain(const ibv_wc& completion) const;

  const Endpoint& end_;
  Waiting waiting_;
  unsigned send_flags_;
  Chain<ibv_send_wr> sends_;
  Chain<ibv_recv_wr> receives_;
  std::array<ibv_wc, kLargestBatch> completions_{};
  std::uint64_t posted_ = 0;
  std::uint64_t receives_posted_ = 0;
  bool armed_ = false;
};

}  // namespace fabscope::bench
