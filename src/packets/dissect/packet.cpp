#include "packets/dissect/packet.h"

namespace fabscope::packets {

std::string_view name_of(Content content) {
  switch (content) {
    case Content::rdma: return "RDMA";
    case Content::pause: return "pause";
    case Content::tcp: return "TCP";
    case Content::iwarp: return "iWARP";
    case Content::udp: return "UDP";
    case Content::icmp: return "ICMP";
    case Content::other_ip: return "other IP";
    case Content::arp: return "ARP";
    case Content::lldp: return "LLDP";
    case Content::other_ethernet: return "other Ethernet";
    case Content::ipoib: return "IPoIB";
    case Content::other_infiniband: return "raw InfiniBand";
    case Content::other_link: return "unsupported link type";
    case Content::unknown: return "unreadable";
  }
  return {};
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "cut", "malformed", "unknown-opcode"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(Checksum checksum) {
  constexpr std::array<std::string_view, 3> kNames{"absent", "good", "bad"};
  return kNames.at(static_cast<std::size_t>(checksum));
}

}  // namespace fabscope::packets
