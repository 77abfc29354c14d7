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

/// Makes the packet independent of its record. True if the record holds another.
bool PacketBatch::detach(Packet& packet, const Container& container) {
  if (is_connected(packet)) [[likely]] {
    packet.payload = {};
  } else {
    packet.payload = keep(up_to(packet.payload, payload_needed(packet)));
    if (packet.content == Content::pause)
      link_speeds_[packet.interface] = container.link_speed(packet.interface);
  }
  if (!packet.extensions.empty()) packet.extensions = keep(packet.extensions);
  return packet.next_sample != 0;
}

void PacketBatch::fill(std::span<const Record>& records, std::uint64_t& frames, const Container& container) {
  // The last record may be an sFlow datagram, all of whose samples go into this batch.
  arena_.resize(kArenaSize + UINT16_MAX);
  packets_.resize(std::max(packets_.size(), std::min(kMostPackets, size_ + records.size())));
  std::size_t taken = 0;
  while (taken < records.size() && size_ < packets_.size() && !full()) {
    const Record& record = records[taken++];
    dissect(record, frames + taken, packets_[size_]);
    while (detach(packets_[size_++], container)) [[unlikely]] {
      packets_.resize(std::max(packets_.size(), size_ + 1));
      packets_[size_] = packets_[size_ - 1];
      dissect_next(record, packets_[size_]);
    }
  }
  frames += taken;
  records = records.subspan(taken);
}

void PacketBatch::clear() {
  size_ = kept_ = 0;
  link_speeds_.clear();
}

}  // namespace fabscope::packets
