#include "capture/output/packet_ring.h"

#include <utility>

namespace fabscope::capture {
namespace {

/// What goes before the data. For drops, `number` is their count and `link_type` their place.
struct RingHeader {
  std::uint64_t number;
  std::uint32_t captured;
  std::uint32_t length;
  std::uint16_t link_type;
  std::uint16_t interface;
  bool is_drops;
};

}  // namespace

bool PacketRing::push(const Entry& entry) {
  const packets::Record& record = entry.record;
  const std::size_t size = sizeof(RingHeader) + record.data.size();
  if (!wrap_ && tail_ + size > bytes_.size()) wrap_ = std::exchange(tail_, 0);
  if (wrap_ && tail_ + size > head_) return false;

  const RingHeader header =
      entry.dropped > 0 ? RingHeader{entry.dropped, 0, 0, static_cast<std::uint16_t>(entry.place), 0, true}
                        : RingHeader{static_cast<std::uint64_t>(record.time.time_since_epoch().count()),
                                     static_cast<std::uint32_t>(record.data.size()),
                                     record.length,
                                     record.link_type,
                                     record.interface,
                                     false};
  std::memcpy(&bytes_[tail_], &header, sizeof header);
  std::copy_n(record.data.data(), record.data.size(), bytes_.data() + tail_ + sizeof header);
  tail_ += size;
  ++entries_;
  packets_ += header.is_drops ? 0 : 1;
  data_bytes_ += header.captured;
  return true;
}

PacketRing::Entry PacketRing::pop() {
  RingHeader header{};
  std::memcpy(&header, &bytes_[head_], sizeof header);
  const Bytes data = Bytes(bytes_).subspan(head_ + sizeof header, header.captured);
  head_ += sizeof header + header.captured;
  if (--entries_ == 0) tail_ = 0;
  if (entries_ == 0 || head_ == wrap_) {
    head_ = 0;
    wrap_.reset();
  }
  if (header.is_drops) return {header.number, static_cast<model::DropPlace>(header.link_type)};
  --packets_;
  data_bytes_ -= header.captured;
  return {.record = {Time(Duration(header.number)), data, header.length, header.link_type, header.interface}};
}

}  // namespace fabscope::capture
