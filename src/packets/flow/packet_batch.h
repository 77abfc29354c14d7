// Dissected packets that no longer depend on the reader's buffer.
#pragma once

#include <map>
#include <vector>

#include "packets/dissect/packet.h"
#include "packets/file/container.h"

namespace fabscope::packets {

/// It keeps the bytes that flow tracking reads: extension headers, and the start of a datagram or a
/// pause frame. The payload of any other packet is left empty.
class PacketBatch {
 public:
  /// Takes records from the front of `records`, and numbers them on from `frames`. It stops when it is full,
  /// and after a record that holds several packets.
  void fill(std::span<const Record>& records, std::uint64_t& frames, const Container& container);
  void clear();

  [[nodiscard]] bool full() const { return size_ >= kMaxPackets || kept_ + kMaxKept > kArenaSize; }
  [[nodiscard]] std::span<const Packet> packets() const { return std::span(packets_).first(size_); }
  /// In bits a second, for an interface that a pause frame in the batch came on.
  [[nodiscard]] std::optional<std::uint64_t> link_speed(std::uint16_t interface) const {
    return link_speeds_.at(interface);
  }

 private:
  static constexpr std::size_t kMaxPackets = 2048;
  static constexpr std::size_t kArenaSize = std::size_t{64} * 1024;
  /// Of one packet: more than any extension headers and a datagram of the largest MTU.
  static constexpr std::size_t kMaxKept = 8192;

  Bytes keep(Bytes bytes);
  void detach(Packet& packet, const Container& container);

  std::vector<Packet> packets_;
  std::size_t size_ = 0;
  std::vector<std::uint8_t> arena_;
  std::size_t kept_ = 0;
  std::map<std::uint16_t, std::optional<std::uint64_t>> link_speeds_;
};

}  // namespace fabscope::packets
