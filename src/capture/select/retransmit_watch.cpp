#include "capture/select/retransmit_watch.h"

#include <algorithm>
#include <bit>

#include "packets/dissect/ucx_view.h"
#include "wire/ucx.h"

namespace fabscope::capture {
namespace {

/// A mirror's second copy follows within this, and no time-out is as short.
constexpr Duration kCopyLag = 100us;
constexpr Duration kShortestTimeout = 500us;
/// A queue pair's time-out is this times a power of two, up to the 31st. An adapter may wait four times as
/// long.
constexpr Duration kTimeoutUnit = 4096ns;
constexpr Duration kLongestTimeout = 4 * kTimeoutUnit * (std::int64_t{1} << 31);
/// Further back than any window, a number belongs to a new connection.
constexpr Position kLargestRcWindow = 1 << 16;

/// After a long silence. A new connection starts at random, which is seldom within the window, or at zero.
bool may_be_retry(Psn psn, Duration silence) {
  if (silence > kLongestTimeout) return false;
  const auto units = static_cast<std::uint64_t>(silence / kTimeoutUnit);
  const std::uint64_t timeout = std::bit_floor(units + (units / 100));
  return psn.value() != 0 || units <= timeout + (timeout / 10);
}

/// Replies do not name the queue pair that they come from.
std::uint64_t request_key(const Address& requester, const Address& responder, Psn psn) {
  return mix(requester.hash(psn.value()), responder.hash(0));
}

}  // namespace

/// An entry that is new has no key yet.
RetransmitWatch::Entry& RetransmitWatch::entry_for(std::uint64_t key) {
  Set& set = sets_[key % sets_.size()];
  if (Entry* known = std::ranges::find(set, key, &Entry::key); known != set.end()) return *known;
  return *std::ranges::min_element(set, {}, &Entry::last_seen) = {};
}

template <typename Number>
bool RetransmitWatch::steps_back(Entry& entry, Number number, Time now, Position furthest) {
  const Position behind = entry.highest - number.near(entry.highest);
  const bool is_old = entry.key != 0 && behind >= 0 && behind <= furthest;
  const bool is_copy = behind == 0 && now - entry.last_seen < kCopyLag;
  if (!is_old) entry.highest = number.value();
  entry.previous = number.value();
  entry.last_seen = now;
  return is_old && !is_copy;
}

/// The packet goes back behind the one before it.
Retransmission RetransmitWatch::count_timeout(Entry& entry, const packets::Packet& packet,
                                              Duration silence) const {
  // A sender may post new work while it waits, so the silence can be shorter than the time-out.
  const bool is_repeated = entry.timeouts > 0 && entry.retried == packet.psn;
  const Duration wait = is_repeated ? packet.time - entry.retried_at : silence;
  if (wait < kShortestTimeout) return {};
  const std::uint64_t key = request_key(packet.src, packet.dst, packet.psn);
  const RnrWait& rnr = rnr_waits_[key % rnr_waits_.size()];
  entry.timeouts = is_repeated ? entry.timeouts + 1 : 1;
  if (rnr.key == key && packet.time <= rnr.until) entry.timeouts = 0;
  entry.retried = packet.psn;
  entry.retried_at = packet.time;
  return {entry.timeouts, wait, Psn(entry.highest)};
}

std::optional<Retransmission> RetransmitWatch::observe_connected(const packets::Packet& packet,
                                                                 std::uint64_t channel) {
  const bool is_reply = packet.opcode->is_reply();
  if (is_reply && packet.opcode->operation != wire::Operation::read_response) {
    const auto aeth = packets::aeth_of(packet);
    const wire::Syndrome syndrome{aeth ? aeth->get<"syndrome">() : std::uint8_t{0}};
    if (syndrome.answer() == wire::Answer::rnr_nak) {
      const std::uint64_t key = request_key(packet.dst, packet.src, packet.psn);
      rnr_waits_[key % rnr_waits_.size()] = {key,
                                             packet.time + (2 * wire::rnr_wait(syndrome.detail())) + 100ms};
    }
    return std::nullopt;
  }
  // Read responses are numbered in the other side's sequence.
  const std::uint64_t key = mix(channel, is_reply ? 1 : 0);
  Entry& entry = entry_for(key);
  const Duration silence = packet.time - entry.last_seen;
  if (silence >= kLongSilence && !may_be_retry(packet.psn, silence)) entry = {};
  const bool goes_back = packet.psn.near(entry.previous) <= entry.previous;
  const bool is_retransmission = steps_back(entry, packet.psn, packet.time, kLargestRcWindow);
  entry.key = key;
  if (!is_retransmission) return std::nullopt;
  return goes_back && !is_reply && !packet.is_sample() ? count_timeout(entry, packet, silence)
                                                       : Retransmission();
}

std::optional<Retransmission> RetransmitWatch::observe(const packets::Packet& packet) {
  // Each vantage is watched apart, so that a packet seen in two places is not taken for a retransmission.
  const std::uint64_t channel = mix(packet.src.hash(packet.dest_qp), packet.dst.hash(packet.vantage));
  if (packet.opcode->service == wire::Service::rc || packet.opcode->service == wire::Service::xrc)
    return observe_connected(packet, channel);

  const auto ucx = packets::UcxUdView::of(packet);
  const auto deth = packets::deth_of(packet);
  if (!ucx || !deth || (ucx->kind != wire::UcxKind::active_message && ucx->kind != wire::UcxKind::put))
    return std::nullopt;
  const std::uint64_t key =
      mix(channel, std::uint64_t{deth->get<"srcqp">()} << 32 | ucx->header.get<"dest_ep">());
  Entry& entry = entry_for(key);
  if (packet.time - entry.last_seen >= kLongSilence) entry = {};
  const bool is_retransmission =
      steps_back(entry, wire::UcxPsn(ucx->header.get<"psn">()), packet.time, wire::kLargestUcxWindow);
  entry.key = key;
  return is_retransmission ? std::optional(Retransmission()) : std::nullopt;
}

}  // namespace fabscope::capture
