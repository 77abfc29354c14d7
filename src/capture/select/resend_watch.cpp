#include "capture/select/resend_watch.h"

#include "packets/dissect/ucx_view.h"
#include "wire/ucx.h"

namespace fabscope::capture {
namespace {

/// Longer than the time-outs in use. After it, the queue pair may be serving a new connection.
constexpr Duration kLongestSilence = 30s;
/// A mirror's second copy follows within this, and no time-out is as short.
constexpr Duration kCopyLag = 100us;
/// Further back than any window, a number belongs to a new connection.
constexpr Position kLargestRcWindow = 1 << 16;

}  // namespace

template <typename Number>
bool ResendWatch::steps_back(std::uint64_t key, Number number, Time now, Position furthest) {
  Set& set = sets_[key % sets_.size()];
  Entry* entry = std::ranges::find(set, key, &Entry::key);
  const bool is_known = entry != set.end() && now - entry->last_seen < kLongestSilence;
  if (entry == set.end()) entry = std::ranges::min_element(set, {}, &Entry::last_seen);

  const Position behind = entry->highest - number.near(entry->highest);
  const bool is_old = is_known && behind >= 0 && behind <= furthest;
  const bool is_copy = behind == 0 && now - entry->last_seen < kCopyLag;
  *entry = {key, now, is_old ? entry->highest : Position{number.value()}};
  return is_old && !is_copy;
}

bool ResendWatch::is_resend(const packets::Packet& packet) {
  const wire::Opcode& opcode = *packet.opcode;
  // Each vantage is watched apart, so that a packet seen in two places is not taken for a resend.
  const std::uint64_t channel = mix(packet.src.hash(packet.dest_qp), packet.dst.hash(packet.vantage));
  if (opcode.service == wire::Service::rc || opcode.service == wire::Service::xrc) {
    if (opcode.is_reply() && opcode.operation != wire::Operation::read_response) return false;
    // Read responses are numbered in the other side's sequence.
    return steps_back(mix(channel, opcode.is_reply() ? 1 : 0), packet.psn, packet.time, kLargestRcWindow);
  }
  const auto ucx = packets::UcxUdView::of(packet);
  const auto deth = packets::deth_of(packet);
  if (!ucx || !deth || (ucx->kind != wire::UcxKind::active_message && ucx->kind != wire::UcxKind::put))
    return false;
  const std::uint64_t endpoints = std::uint64_t{deth->get<"srcqp">()} << 32 | ucx->header.get<"dest_ep">();
  return steps_back(mix(channel, endpoints), wire::UcxPsn(ucx->header.get<"psn">()), packet.time,
                    wire::kLargestUcxWindow);
}

}  // namespace fabscope::capture
