#include "packets/flow/mirror_filter.h"

#include <algorithm>

namespace fabscope::packets {
namespace {

/// How long a packet may queue in a switch.
constexpr Duration kLongestLag = 5ms;
constexpr std::size_t kMinToJudge = 4;
constexpr std::size_t kMaxAwaited = 100'000;

std::uint64_t signature(const Packet& packet) {
  const auto aeth = aeth_of(packet);
  const std::uint64_t header = (std::uint64_t{packet.dest_qp} << 40) |
                               (std::uint64_t{packet.psn.value()} << 16) |
                               (unsigned{packet.opcode_number} << 8) | (aeth ? aeth->get<"syndrome">() : 0U);
  return packet.dst.hash(packet.src.hash(mix(header, packet.vantage)));
}

}  // namespace

void MirrorFilter::judge(std::span<const Packet> packets) {
  if (verdict_ != Verdict::undecided) return;
  struct PacketCopies {
    Time first;
    unsigned refusals = 0;  ///< of any flow, until the first
    bool is_reply = false;
    unsigned count = 0;
    bool prompt = false;  ///< the second came soon after the first, and nothing had asked for it
  };
  std::unordered_map<std::uint64_t, PacketCopies> seen;
  unsigned refusals = 0;
  for (const Packet& packet : packets) {
    if (!packet.has_transport()) continue;
    const auto [entry, is_new] = seen.try_emplace(signature(packet));
    PacketCopies& copies = entry->second;
    if (is_new) copies = {packet.time, is_refusal(packet) ? ++refusals : refusals, packet.opcode->is_reply()};
    if (++copies.count == 2)
      copies.prompt = elapsed(copies.first, packet.time) <= kLongestLag && copies.refusals == refusals;
  }
  if (seen.size() < kMinToJudge) return;
  struct Counts {
    std::size_t all = 0;
    std::size_t paired = 0;
  };
  Counts requests;
  Counts replies;
  for (const auto& [key, copies] : seen) {
    Counts& counts = copies.is_reply ? replies : requests;
    ++counts.all;
    if (copies.prompt && copies.count % 2 == 0) ++counts.paired;
  }
  // Such a mirror is often overloaded, and misses copies. Retransmissions double requests too, but not their
  // replies.
  const auto many_are_paired = [](const Counts& counts) {
    return counts.paired >= kMinToJudge && 5 * counts.paired >= 2 * counts.all;
  };
  const bool is_doubled = 5 * (requests.paired + replies.paired) >= 4 * seen.size() ||
                          (many_are_paired(requests) && many_are_paired(replies));
  verdict_ = is_doubled ? Verdict::doubled : Verdict::single;
}

bool MirrorFilter::is_copy(const Packet& packet) {
  if (awaited_.size() == kMaxAwaited) awaited_.clear();
  const auto [entry, is_new] = awaited_.try_emplace(signature(packet), packet.time);
  if (is_new || elapsed(entry->second, packet.time) > kLongestLag) {
    entry->second = packet.time;
    return false;
  }
  awaited_.erase(entry);
  return true;
}

}  // namespace fabscope::packets
