// What the dissector makes of one record.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/serial.h"
#include "base/time.h"
#include "wire/opcode.h"

namespace fabscope::packets {

enum class Content : std::uint8_t {
  rdma,
  pause,
  // The rest is counted and passed over.
  tcp,
  iwarp,  ///< the MPA handshake, which is all that one packet can show
  udp,
  icmp,
  other_ip,
  arp,
  lldp,
  other_ethernet,
  ipoib,
  other_infiniband,
  other_link,
  unknown,  ///< cut or malformed before it could be told
};
inline constexpr std::size_t kContents = static_cast<std::size_t>(Content::unknown) + 1;

enum class Status : std::uint8_t {
  ok,              ///< every header is there; the payload may still have been cut
  cut,             ///< the capture or a switch kept too little to hold a header that the packet had
  malformed,       ///< the packet itself contradicts its headers
  unknown_opcode,  ///< well formed as far as we can tell
};

enum class Checksum : std::uint8_t { absent, good, bad };

std::string_view name_of(Content content);
std::string_view name_of(Status status);
std::string_view name_of(Checksum checksum);

inline constexpr std::uint8_t kNoDscp = 0xff;
inline constexpr std::uint8_t kNoVlanPriority = 0xff;

/// Borrows the record's bytes. The samples of one sFlow datagram all have its `frame`.
struct Packet {
  /// Whether the BTH is whole and its opcode known, so that `opcode` and what follows are set.
  [[nodiscard]] bool has_transport() const { return opcode != nullptr; }
  /// Whether the opcode's extension headers were captured too.
  [[nodiscard]] bool has_extensions() const { return extensions.size() == opcode->extension_size; }
  /// Whether a switch picked it at random, so that the packets around it are missing by design. Its time is
  /// when the switch's report arrived, which may be a second after the packet passed.
  [[nodiscard]] bool is_sample() const { return sampling_rate != 0; }

  std::uint64_t frame = 0;
  Time time;
  /// The record's; for a sample, that of the sampled frame. So is `captured`.
  std::uint32_t length = 0;
  std::uint32_t captured = 0;
  Content content = Content::unknown;
  Status status = Status::ok;
  Checksum icrc = Checksum::absent;
  Checksum vcrc = Checksum::absent;
  std::uint16_t interface = 0;
  std::uint16_t lost_before = 0;  ///< ERF's count of packets dropped since the last record
  /// Differs between sightings of one packet on two interfaces, mirror sessions or sides of a router.
  std::uint32_t vantage = 0;
  std::uint16_t src_port = 0;
  std::uint16_t dst_port = 0;
  /// For a sample, one packet in this many is sampled. Otherwise zero.
  std::uint32_t sampling_rate = 0;
  /// Not zero if the record holds another packet, which `dissect_next` finds by it.
  std::uint16_t next_sample = 0;
  /// Of the innermost frame's IP header, or of its GRH on RoCEv1.
  std::uint8_t dscp = kNoDscp;
  /// Of the innermost frame's last VLAN tag.
  std::uint8_t vlan_priority = kNoVlanPriority;
  /// The header that was cut, or what is malformed.
  const char* problem = "";

  /// The innermost addresses: IP, GID for RoCEv1, LID for InfiniBand, or else MAC.
  Address src;
  Address dst;
  std::uint64_t src_mac = 0;

  const wire::Opcode* opcode = nullptr;
  std::uint32_t dest_qp = 0;
  Psn psn;
  std::uint32_t payload_length = 0;  ///< on the wire, without padding
  std::uint8_t opcode_number = 0;
  bool ack_requested = false;
  bool congestion_marked = false;  ///< ECN's CE, or FECN
  bool congestion_echo = false;    ///< BECN
  Bytes extensions;                ///< as much as was captured
  Bytes payload;                   ///< as much as was captured; for a pause frame, its body
};

/// A header that a packet holds. It may be cut short. For an sFlow datagram or sample, `bytes` is all of it.
struct Layer {
  const wire::Layout* layout = nullptr;
  Bytes bytes;
};

/// Outermost first.
using Layers = std::vector<Layer>;

// The extension headers of a packet that `has_transport`, if it has them and they were captured.

inline wire::MaybeView<wire::kDeth> deth_of(const Packet& packet) {
  if (!packet.opcode->has(wire::extension::kDeth)) return std::nullopt;
  return wire::View<wire::kDeth>::of(packet.extensions);
}

inline wire::MaybeView<wire::kAeth> aeth_of(const Packet& packet) {
  if (!packet.opcode->has(wire::extension::kAeth)) return std::nullopt;
  return wire::View<wire::kAeth>::of(packet.extensions);
}

/// A NAK of any kind.
inline bool is_refusal(const Packet& packet) {
  const auto aeth = aeth_of(packet);
  return aeth && wire::Syndrome{aeth->get<"syndrome">()}.answer() != wire::Answer::ack;
}

inline wire::MaybeView<wire::kReth> reth_of(const Packet& packet) {
  if (!packet.opcode->has(wire::extension::kReth)) return std::nullopt;
  return wire::View<wire::kReth>::of(after(packet.extensions, packet.opcode->target_offset));
}

inline wire::MaybeView<wire::kAtomicEth> atomic_eth_of(const Packet& packet) {
  if (!packet.opcode->has(wire::extension::kAtomicEth)) return std::nullopt;
  return wire::View<wire::kAtomicEth>::of(after(packet.extensions, packet.opcode->target_offset));
}

}  // namespace fabscope::packets
