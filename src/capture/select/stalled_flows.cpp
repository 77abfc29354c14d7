#include "capture/select/stalled_flows.h"

#include <algorithm>
#include <utility>

namespace fabscope::capture {
namespace {

constexpr std::size_t kMaxStalls = 1024;
constexpr std::size_t kMaxStallsBetweenHosts = 64;
/// A queue pair retries seven times at most, and an adapter that starts with shorter time-outs more often.
constexpr unsigned kMaxRetriesFollowed = 64;
constexpr unsigned kTimeoutsOfFailure = 3;
/// Replies do not name the queue pair that they come from, so the right one may not be the first that fits.
constexpr unsigned kMaxAnswers = 4 * kMaxStallsBetweenHosts;
constexpr unsigned kMaxNewRequests = 8;

std::uint64_t hosts_key(const Address& requester, const Address& responder) {
  return mix(requester.hash(0), responder.hash(1));
}

}  // namespace

bool StalledFlows::observe(const packets::Packet& packet, const Retransmission& retransmission,
                           unsigned least_timeouts) {
  if (retransmission.timeouts > 0) return take_retry(packet, retransmission, least_timeouts);
  if (count_ == 0 ||
      (packet.opcode->service != wire::Service::rc && packet.opcode->service != wire::Service::xrc))
    return false;
  return packet.opcode->is_reply() ? take_answer(packet) : take_request(packet);
}

bool StalledFlows::take_retry(const packets::Packet& packet, const Retransmission& retransmission,
                              unsigned least_timeouts) {
  const std::uint64_t key = hosts_key(packet.src, packet.dst);
  const bool is_admitted = retransmission.timeouts >= least_timeouts && count_ < kMaxStalls;
  if (retransmission.timeouts > kMaxRetriesFollowed || (!is_admitted && !stalls_.contains(key))) return false;
  std::vector<Stall>& stalls = stalls_[key];
  auto stall = std::ranges::find(stalls, packet.dest_qp, &Stall::queue_pair);
  if (stall == stalls.end()) {
    if (!is_admitted || stalls.size() == kMaxStallsBetweenHosts) return false;
    stall = stalls.emplace(stalls.end());
    ++count_;
  }
  // Some adapters double the time-out with each retry.
  *stall = {packet.dest_qp, packet.psn, retransmission, packet.time + (retransmission.wait * 5 / 2)};
  until_ = std::max(until_, stall->until);
  return true;
}

bool StalledFlows::take_answer(const packets::Packet& packet) {
  const auto found = stalls_.find(hosts_key(packet.dst, packet.src));
  if (found == stalls_.end()) return false;
  bool fits = false;
  for (Stall& stall : found->second) {
    const Position offset = stall.offset_of(packet.psn);
    if (offset < 0 || offset > stall.offset_of(stall.retry.highest) || stall.answers == kMaxAnswers) continue;
    fits = true;
    ++stall.answers;
    stop_waiting_if_recovered(stall, packet.time);
  }
  return fits;
}

bool StalledFlows::take_request(const packets::Packet& packet) {
  const auto found = stalls_.find(hosts_key(packet.src, packet.dst));
  if (found == stalls_.end()) return false;
  const auto stall = std::ranges::find(found->second, packet.dest_qp, &Stall::queue_pair);
  if (stall == found->second.end() || stall->new_requests == kMaxNewRequests ||
      stall->offset_of(packet.psn) <= stall->offset_of(stall->retry.highest)) {
    return false;
  }
  ++stall->new_requests;
  stall->retry.highest = packet.psn;
  stop_waiting_if_recovered(*stall, packet.time);
  return true;
}

/// An answer may still be lost on its way, and a stalled sender may post new work, so it takes both. But one
/// step back after a long silence may be no retry at all, and is not worth a wait of hours.
void StalledFlows::stop_waiting_if_recovered(Stall& stall, Time now) {
  const bool is_doubtful = stall.retry.timeouts == 1 && stall.retry.wait >= RetransmitWatch::kLongSilence;
  const bool is_over = is_doubtful || (stall.answers > 0 && stall.new_requests > 0);
  if (!is_over || stall.until <= now) return;
  const bool was_last = std::exchange(stall.until, now) == until_;
  if (!was_last) return;
  until_ = now;
  for (const auto& [hosts, stalls] : stalls_) {
    for (const Stall& other : stalls) until_ = std::max(until_, other.until);
  }
}

bool StalledFlows::has_failure() const {
  return std::ranges::any_of(stalls_, [](const auto& between_hosts) {
    return std::ranges::any_of(between_hosts.second, [](const Stall& stall) {
      return stall.retry.timeouts >= kTimeoutsOfFailure && stall.answers == 0 && stall.new_requests == 0;
    });
  });
}

}  // namespace fabscope::capture
