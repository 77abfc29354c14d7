// Tells IP over InfiniBand from other datagrams.
#pragma once

#include "packets/dissect/packet.h"
#include "wire/ipoib.h"
#include "wire/link.h"

namespace fabscope::packets {

/// Nothing in the transport headers says so. It takes IPoIB's own header, and after it an IP header whose
/// length is that of the rest of the payload.
inline bool is_ipoib_datagram(const Packet& packet) {
  if (!packet.has_transport() || packet.opcode->service != wire::Service::ud || !packet.src.is_lid())
    return false;
  const auto header = wire::View<wire::kIpoib>::of(packet.payload);
  if (!header) return false;
  const Bytes ip = after(packet.payload, wire::kIpoib.size);
  const std::size_t length = packet.payload_length - wire::kIpoib.size;
  if (header->get<"type">() == wire::ether_type::kIpv4) {
    const auto ipv4 = wire::View<wire::kIpv4>::of(ip);
    return ipv4 && ipv4->get<"version">() == 4 && ipv4->get<"len">() == length;
  }
  const auto ipv6 = wire::View<wire::kIpv6>::of(ip);
  return header->get<"type">() == wire::ether_type::kIpv6 && ipv6 && ipv6->get<"version">() == 6 &&
         ipv6->get<"plen">() + wire::kIpv6.size == length;
}

}  // namespace fabscope::packets
