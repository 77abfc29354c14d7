// The flows of an incident that have timed out, until they recover or give up.
#pragma once

#include <unordered_map>
#include <vector>

#include "capture/select/retransmit_watch.h"

namespace fabscope::capture {

class StalledFlows {
 public:
  /// The packet `has_transport`. True if it tells how a stall goes on: it starts a retry, or is among the
  /// first answers or new requests after one. A flow is taken up at its `least_timeouts`th time-out in a row.
  bool observe(const packets::Packet& packet, const Retransmission& retransmission, unsigned least_timeouts);

  /// When the last retry that may still come is overdue.
  [[nodiscard]] Time until() const { return until_; }
  /// Whether a sender has retried several times and got no further.
  [[nodiscard]] bool has_failure() const;

 private:
  struct Stall {
    /// How far `psn` lies beyond the packet that is retried.
    [[nodiscard]] Position offset_of(Psn psn) const { return psn.near(first.value()) - first.value(); }

    std::uint32_t queue_pair = 0;
    /// The packets from this to `retry.highest` await an answer.
    Psn first;
    Retransmission retry;
    Time until;
    /// Since that retry.
    unsigned answers = 0;
    unsigned new_requests = 0;
  };

  bool take_retry(const packets::Packet& packet, const Retransmission& retransmission,
                  unsigned least_timeouts);
  bool take_answer(const packets::Packet& packet);
  bool take_request(const packets::Packet& packet);
  void stop_waiting_if_recovered(Stall& stall, Time now);

  /// By requester and responder.
  std::unordered_map<std::uint64_t, std::vector<Stall>> stalls_;
  std::size_t count_ = 0;
  Time until_;
};

}  // namespace fabscope::capture
