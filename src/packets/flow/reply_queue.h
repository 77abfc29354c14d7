// Replies that cannot be given to a flow yet.
#pragma once

#include <span>
#include <vector>

#include "packets/flow/connected_packets.h"

namespace fabscope::packets {

/// First in, first out. It allocates nothing until it is used, since most channels never use theirs.
class ReplyQueue {
 public:
  [[nodiscard]] bool empty() const { return replies_.empty(); }
  [[nodiscard]] bool is_overfull() const {
    return replies_.size() - taken_ > kMaxReplies || naks_.size() > kMaxNaks;
  }
  [[nodiscard]] const ConnectedReply& front() const { return replies_[taken_]; }
  /// The PSNs of the replies that ask for a retransmission, oldest first.
  [[nodiscard]] std::span<const Psn> naks() const { return naks_; }

  void push(const ConnectedReply& reply) {
    replies_.push_back(reply);
    if (reply.asks_for_retransmission()) naks_.push_back(reply.psn);
  }

  ConnectedReply pop() {
    const ConnectedReply reply = replies_[taken_++];
    if (reply.asks_for_retransmission()) naks_.erase(naks_.begin());
    if (2 * taken_ >= replies_.size()) {
      replies_.erase(replies_.begin(), replies_.begin() + static_cast<std::ptrdiff_t>(taken_));
      taken_ = 0;
    }
    return reply;
  }

 private:
  static constexpr std::size_t kMaxReplies = 1024;
  static constexpr std::size_t kMaxNaks = 16;

  std::vector<ConnectedReply> replies_;
  std::size_t taken_ = 0;
  std::vector<Psn> naks_;
};

}  // namespace fabscope::packets
