// Protection domains, completion queues and queue pairs.
#pragma once

#include <span>

#include "verbs/owned.h"

namespace fabscope::verbs {

Result<Owned<ibv_pd>> allocate_domain(ibv_context* context);

/// A completion queue with a channel of its own. To sleep: `arm`, `poll` once more, then `take_event`.
class CompletionQueue {
 public:
  static Result<CompletionQueue> create(ibv_context* context, unsigned entries);

  [[nodiscard]] ibv_cq* get() const { return queue_.get(); }
  /// Readable when there is an event.
  [[nodiscard]] int descriptor() const { return channel_->fd; }

  /// How many completions it gave; negative if the queue has failed.
  [[nodiscard]] int poll(std::span<ibv_wc> into) const {
    return ibv_poll_cq(queue_.get(), static_cast<int>(into.size()), into.data());
  }
  /// Asks for one event, at the next completion.
  Result<> arm() const;
  /// Waits for the event and acknowledges it. False if a signal came first.
  Result<bool> take_event() const;

 private:
  CompletionQueue(Owned<ibv_comp_channel> channel, Owned<ibv_cq> queue)
      : channel_(std::move(channel)), queue_(std::move(queue)) {}

  Owned<ibv_comp_channel> channel_;
  Owned<ibv_cq> queue_;
};

/// Leaves in `wanted.cap` what the device granted.
Result<Owned<ibv_qp>> create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted);

/// Moves to `attributes.qp_state`. `mask` is a set of IBV_QP_ flags, and need not hold IBV_QP_STATE.
Result<> change_state(ibv_qp* pair, ibv_qp_attr attributes, int mask);

}  // namespace fabscope::verbs
