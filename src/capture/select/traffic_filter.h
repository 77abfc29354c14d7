// Keeps what is not RDMA out of a capture.
#pragma once

#include "packets/dissect/header_finder.h"
#include "packets/dissect/iwarp.h"
#include "wire/link.h"

namespace fabscope::capture {

/// InfiniBand that is no datagram.
inline bool is_connected_infiniband(Bytes packet) {
  const auto lrh = wire::View<wire::kLrh>::of(packet);
  const bool is_global = lrh && lrh->get<"lnh">() == wire::kNextIsGrh;
  const auto bth =
      wire::View<wire::kBth>::of(after(packet, wire::kLrh.size + (is_global ? wire::kGrh.size : 0)));
  return bth && wire::kOpcodes[bth->get<"opcode">()].service != wire::Service::ud;
}

/// That, and RoCEv2 over IPv4 with one VLAN tag or none: a short cut past the dissector for nearly every
/// packet.
inline bool is_plain_rdma(const packets::Record& record) {
  if (record.link_type != wire::link_type::kEthernet)
    return record.link_type == wire::link_type::kInfiniband && is_connected_infiniband(record.data);
  const auto ethernet = wire::View<wire::kEthernet>::of(record.data);
  if (!ethernet) return false;
  std::uint16_t type = ethernet->get<"type">();
  Bytes rest = after(record.data, wire::kEthernet.size);
  if (const auto tag = wire::View<wire::kVlan>::of(rest); tag && type == wire::ether_type::kVlan) {
    type = tag->get<"etype">();
    rest = after(rest, wire::kVlan.size);
  }
  const auto ip = wire::View<wire::kIpv4>::of(rest);
  const auto udp = wire::View<wire::kUdp>::of(after(rest, wire::kIpv4.size));
  return ip && udp && type == wire::ether_type::kIpv4 && ip->get<"version">() == 4 &&
         ip->get<"hdr_words">() == wire::kIpv4.size / 4 && ip->get<"frag_offset">() == 0 &&
         ip->get<"proto">() == wire::ip_protocol::kUdp && udp->get<"dstport">() == wire::kRocePort;
}

/// Passes RDMA and flow control, in whatever tags, tunnels and mirrors the dissector knows.
class TrafficFilter {
 public:
  struct Choice {
    bool keep = true;
    /// An sFlow datagram, from which `headers_only` has already taken the payloads.
    bool has_samples = false;
    /// The record's own, or a copy that lives until the next call.
    Bytes data;
  };

  /// No more than this of a packet is needed to tell, unless its transport header lies beyond.
  static constexpr std::uint32_t kBytesNeeded = 128;

  TrafficFilter(bool all_traffic, bool headers_only)
      : all_traffic_(all_traffic), headers_only_(headers_only) {}

  Choice choose(const packets::Record& record);

 private:
  bool wants(const packets::Packet& packet);
  Choice choose_samples(const packets::Record& record, Bytes datagram);

  bool all_traffic_;
  bool headers_only_;
  packets::Packet packet_;
  packets::Layers layers_;
  packets::IwarpConnections iwarp_;
  packets::HeaderFinder headers_;
  std::vector<std::uint8_t> copy_;
};

}  // namespace fabscope::capture
