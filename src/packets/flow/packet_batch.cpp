#include "packets/flow/packet_batch.h"

#include "packets/dissect/dissect.h"
#include "packets/dissect/ucx_view.h"
#include "wire/mad.h"

namespace fabscope::packets {
namespace {

bool is_connected(const Packet& packet) {
  return packet.has_transport() && packet.opcode->service != wire::Service::ud;
}

std::size_t payload_needed(const Packet& packet) {
  if (packet.content == Content::pause) return wire::kMadSize;
  if (!packet.has_transport()) return 0;
  const auto ucx = UcxUdView::of(packet);
  const auto message = ucx ? ucx->active_message() : std::nullopt;
  if (!message) return wire::kMadSize;
  return message->id == wire::kUcpWireup ? wire::kLargestMtu : wire::kUcx.size;
}

}  // namespace

Bytes PacketBatch::keep(Bytes bytes) {
  const MutableBytes copy = MutableBytes(arena_).subspan(kept_, bytes.size());
  std::ranges::copy(bytes, copy.begin());
  kept_ += bytes.size();
  return copy;
}

/// Makes the packet independent of its record.
inline void PacketBatch::detach(Packet& packet, const Container& container) {
  if (is_connected(packet)) [[likely]] {
    packet.payload = {};
  } else {
    packet.payload = keep(up_to(packet.payload, payload_needed(packet)));
    if (packet.content == Content::pause)
      link_speeds_[packet.interface] = container.link_speed(packet.interface);
  }
  if (!packet.extensions.empty()) packet.extensions = keep(packet.extensions);
}

void PacketBatch::fill(std::span<const Record>& records, std::uint64_t& frames, const Container& container) {
  // The last record may be an sFlow datagram, all of whose samples go into this batch.
  arena_.resize(kArenaSize + UINT16_MAX);
  packets_.resize(std::max(packets_.size(), std::min(kMaxPackets, size_ + records.size())));
  const auto room = std::span(packets_).subspan(size_, std::min(records.size(), packets_.size() - size_));
  std::size_t taken = 0;
  while (taken < room.size()) {
    Packet& packet = room[taken];
    dissect(records[taken], frames + taken + 1, packet);
    ++taken;
    // The common packet keeps no bytes, so it needs neither a call nor a look at the room that is left.
    if (is_connected(packet) && packet.extensions.empty() && packet.next_sample == 0) {
      packet.payload = {};
      continue;
    }
    detach(packet, container);
    if (packet.next_sample != 0 || full()) break;
  }
  size_ += taken;
  while (taken > 0 && packets_[size_ - 1].next_sample != 0) {
    packets_.resize(std::max(packets_.size(), size_ + 1));
    Packet& sample = packets_[size_] = packets_[size_ - 1];
    dissect_next(records[taken - 1], sample);
    detach(sample, container);
    ++size_;
  }
  frames += taken;
  records = records.subspan(taken);
}

void PacketBatch::clear() {
  size_ = kept_ = 0;
  link_speeds_.clear();
}

}  // namespace fabscope::packets
