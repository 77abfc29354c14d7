// What lies under the InfiniBand transport on Ethernet: link layers, tunnels, IP and flow control.
#pragma once

#include "base/time.h"
#include "wire/field.h"

namespace fabscope::wire {

/// Link types of pcap and pcapng.
namespace link_type {
inline constexpr std::uint16_t kEthernet = 1;
inline constexpr std::uint16_t kRawIp = 101;
inline constexpr std::uint16_t kLinuxCooked = 113;
inline constexpr std::uint16_t kErf = 197;
inline constexpr std::uint16_t kIpv4 = 228;
inline constexpr std::uint16_t kIpv6 = 229;
inline constexpr std::uint16_t kIpoib = 242;
inline constexpr std::uint16_t kInfiniband = 247;
inline constexpr std::uint16_t kLinuxCooked2 = 276;
}  // namespace link_type

namespace ether_type {
inline constexpr std::uint16_t kLongestLength = 1500;  ///< up to here the field is an 802.3 length
inline constexpr std::uint16_t kIpv4 = 0x0800;
inline constexpr std::uint16_t kArp = 0x0806;
inline constexpr std::uint16_t kErspan3 = 0x22eb;
inline constexpr std::uint16_t kBridged = 0x6558;
inline constexpr std::uint16_t kVlan = 0x8100;
inline constexpr std::uint16_t kIpv6 = 0x86dd;
inline constexpr std::uint16_t kMacControl = 0x8808;
inline constexpr std::uint16_t kServiceVlan = 0x88a8;
inline constexpr std::uint16_t kErspan = 0x88be;
inline constexpr std::uint16_t kLldp = 0x88cc;
inline constexpr std::uint16_t kRoce = 0x8915;
inline constexpr std::uint16_t kNvidiaMirror = 0x8949;
inline constexpr std::uint16_t kLegacyQinq = 0x9100;
}  // namespace ether_type

namespace ip_protocol {
inline constexpr std::uint8_t kHopByHop = 0;
inline constexpr std::uint8_t kIcmp = 1;
inline constexpr std::uint8_t kIpv4 = 4;
inline constexpr std::uint8_t kTcp = 6;
inline constexpr std::uint8_t kUdp = 17;
inline constexpr std::uint8_t kIpv6 = 41;
inline constexpr std::uint8_t kRouting = 43;
inline constexpr std::uint8_t kGre = 47;
inline constexpr std::uint8_t kIcmpv6 = 58;
inline constexpr std::uint8_t kDestinationOptions = 60;
}  // namespace ip_protocol

inline constexpr std::uint16_t kVxlanPort = 4789;
inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kGenevePort = 6081;
inline constexpr std::uint8_t kCongestionExperienced = 3;

inline constexpr std::uint8_t kErfEthernet = 2;
inline constexpr std::uint8_t kErfInfiniband = 21;
inline constexpr std::size_t kErfExtensionSize = 8;
inline constexpr std::size_t kErfEthernetPadding = 2;

inline constexpr std::uint8_t kErfVariableLength = 0x04;  ///< one of the flags
// The first eight bytes are a little-endian time, which `erf_time` reads.
inline constexpr std::array kErfFields{
    dec("types.ext_header", 8, 1), dec("types.type", {8, 1}, 7), hex("flags", 9, 8),
    dec("flags.cap", {9, 6}, 2),   dec("rlen", 10, 16),          dec("lctr", 12, 16),
    dec("wlen", 14, 16),
};
inline constexpr Layout kErf{"Extensible Record Format", "erf", 16, kErfFields};

/// `record` starts with a whole ERF header. The time is in seconds, with 32 bits of fraction.
inline Time erf_time(Bytes record) {
  const auto fixed = load<std::uint64_t>(record.data(), std::endian::little);
  return time_from(fixed >> 32, (((fixed & UINT32_MAX) * 1'000'000'000) + (1U << 31)) >> 32);
}

inline constexpr std::array kEthernetFields{mac("dst", 0), mac("src", 6), hex("type", 12, 16)};
inline constexpr Layout kEthernet{"Ethernet", "eth", 14, kEthernetFields};

inline constexpr std::array kEthernet8023Fields{mac("dst", 0), mac("src", 6), dec("len", 12, 16)};
inline constexpr Layout kEthernet8023{"IEEE 802.3 Ethernet", "eth", 14, kEthernet8023Fields};

inline constexpr std::array kVlanFields{
    dec("priority", 0, 3),
    dec("dei", {0, 3}, 1),
    dec("id", {0, 4}, 12),
    hex("etype", 2, 16),
};
inline constexpr Layout kVlan{"802.1Q VLAN", "vlan", 4, kVlanFields};
inline constexpr Layout kServiceVlan{"802.1ad service VLAN", "ieee8021ad", 4,
                                     std::span(kVlanFields).first(3)};

inline constexpr std::array kLinuxCookedFields{dec("pkttype", 0, 16), dec("hatype", 2, 16),
                                               hex("etype", 14, 16)};
inline constexpr Layout kLinuxCooked{"Linux cooked capture v1", "sll", 16, kLinuxCookedFields};

inline constexpr std::array kLinuxCooked2Fields{
    hex("etype", 0, 16),
    dec("ifindex", 4, 32),
    dec("hatype", 8, 16),
    dec("pkttype", 10, 8),
};
inline constexpr Layout kLinuxCooked2{"Linux cooked capture v2", "sll", 20, kLinuxCooked2Fields};

inline constexpr auto kEcnCodes = std::to_array<Code>({
    {0, "not ECN-capable"},
    {1, "ECT(1)"},
    {2, "ECT(0)"},
    {kCongestionExperienced, "congestion experienced"},
});

inline constexpr std::array kIpv4Fields{
    dec("version", 0, 4),
    dec("hdr_words", {0, 4}, 4),
    hex("dsfield", 1, 8),
    dec("dsfield.dscp", 1, 6),
    dec("dsfield.ecn", {1, 6}, 2).meaning(kEcnCodes),
    dec("len", 2, 16),
    hex("id", 4, 16),
    dec("flags.df", {6, 1}, 1),
    dec("flags.mf", {6, 2}, 1),
    dec("frag_offset", {6, 3}, 13),
    dec("ttl", 8, 8),
    dec("proto", 9, 8),
    hex("checksum", 10, 16),
    ipv4("src", 12),
    ipv4("dst", 16),
};
inline constexpr Layout kIpv4{"IPv4", "ip", 20, kIpv4Fields};

inline constexpr std::array kIpv6Fields{
    dec("version", 0, 4),
    dec("ip_version", 0, 4).known_as("ip.version"),
    hex("tclass", {0, 4}, 8, 8),
    dec("tclass.dscp", {0, 4}, 6),
    dec("tclass.ecn", {1, 2}, 2).meaning(kEcnCodes),
    hex("flow", {1, 4}, 20),
    dec("plen", 4, 16),
    dec("nxt", 6, 8),
    dec("hlim", 7, 8),
    ipv6("src", 8),
    ipv6("dst", 24),
};
inline constexpr Layout kIpv6{"IPv6", "ipv6", 40, kIpv6Fields};

inline constexpr std::array kUdpFields{
    dec("srcport", 0, 16),
    dec("dstport", 2, 16),
    dec("length", 4, 16),
    hex("checksum", 6, 16),
};
inline constexpr Layout kUdp{"UDP", "udp", 8, kUdpFields};

inline constexpr std::array kTcpFields{dec("srcport", 0, 16), dec("dstport", 2, 16), dec("hdr_words", 12, 4)};
inline constexpr Layout kTcp{"TCP", "tcp", 20, kTcpFields};

/// Each of the three flags adds four bytes to the header.
inline constexpr std::array kGreFields{
    dec("flags.checksum", 0, 1),
    dec("flags.key", {0, 2}, 1),
    dec("flags.sequence_number", {0, 3}, 1),
    hex("proto", 2, 16),
};
inline constexpr Layout kGre{"GRE", "gre", 4, kGreFields};

inline constexpr std::array kErspan2Fields{dec("version", 0, 4), dec("vlan", {0, 4}, 12),
                                           dec("spanid", {2, 6}, 10)};
inline constexpr Layout kErspan2{"ERSPAN type II", "erspan", 8, kErspan2Fields};

/// With `o` set, eight more bytes follow. `ft` is 0 for an Ethernet frame and 2 for an IP packet.
inline constexpr std::array kErspan3Fields{
    dec("version", 0, 4),  dec("vlan", {0, 4}, 12),      dec("spanid", {2, 6}, 10),
    dec("ft", {10, 1}, 5), dec("direction", {11, 4}, 1), dec("o", {11, 7}, 1),
};
inline constexpr Layout kErspan3{"ERSPAN type III", "erspan", 12, kErspan3Fields};

/// What a Spectrum switch puts between GRE and the mirrored frame. SONiC's tests of those switches give its
/// size.
inline constexpr std::size_t kNvidiaMirrorHeaderSize = 22;

inline constexpr std::array kVxlanFields{dec("vni", 4, 24)};
inline constexpr Layout kVxlan{"VXLAN", "vxlan", 8, kVxlanFields};

/// Options of `option_words` times four bytes follow.
inline constexpr std::array kGeneveFields{dec("option_words", {0, 2}, 6), hex("proto_type", 2, 16),
                                          hex("vni", 4, 24)};
inline constexpr Layout kGeneve{"Geneve", "geneve", 8, kGeneveFields};

inline constexpr std::uint16_t kPauseOpcode = 0x0001;
inline constexpr std::uint16_t kPriorityPauseOpcode = 0x0101;
inline constexpr unsigned kPriorities = 8;
inline constexpr unsigned kBitsPerPauseQuantum = 512;

inline constexpr std::array kPauseFields{hex("opcode", 0, 16), dec("pause_time", 2, 16)};
inline constexpr Layout kPause{"Pause", "macc", 4, kPauseFields};

inline constexpr std::array kPriorityPauseFields{
    hex("opcode", 0, 16),
    hex("cbfc.enbv", 2, 16),
    dec("cbfc.pause_time.c0", 4, 16),
    dec("cbfc.pause_time.c1", 6, 16),
    dec("cbfc.pause_time.c2", 8, 16),
    dec("cbfc.pause_time.c3", 10, 16),
    dec("cbfc.pause_time.c4", 12, 16),
    dec("cbfc.pause_time.c5", 14, 16),
    dec("cbfc.pause_time.c6", 16, 16),
    dec("cbfc.pause_time.c7", 18, 16),
};
inline constexpr Layout kPriorityPause{"Priority flow control", "macc", 20, kPriorityPauseFields};

/// Calls `visit(priority, quanta)` for each priority that a whole flow-control frame speaks of. A
/// plain pause stops them all, and has the priority `std::nullopt`. Zero quanta end a pause.
template <typename Visit>
void for_each_pause(Bytes frame, Visit visit) {
  const auto pause = View<kPause>::of(frame);
  if (pause && pause->get<"opcode">() == kPauseOpcode) {
    visit(std::optional<unsigned>(), pause->get<"pause_time">());
  } else if (const auto pfc = View<kPriorityPause>::of(frame)) {
    const auto times = kPriorityPause.fields.last(kPriorities);
    for (unsigned priority = 0; priority < kPriorities; ++priority) {
      if (((pfc->get<"cbfc.enbv">() >> priority) & 1) == 0) continue;
      visit(std::optional(priority),
            static_cast<std::uint16_t>(read_number(times[priority], std::endian::big, frame)));
    }
  }
}

}  // namespace fabscope::wire
