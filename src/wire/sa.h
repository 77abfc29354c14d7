// Subnet administration records (IBA chapter 15), and the multi-packet protocol under them.
#pragma once

#include "wire/mad.h"
#include "wire/smp.h"

namespace fabscope::wire {

inline constexpr std::size_t kSaDataOffset = 56;

inline constexpr std::uint8_t kRmppData = 1;
inline constexpr auto kRmppTypes =
    std::to_array<Code>({{kRmppData, "data"}, {2, "ACK"}, {3, "stop"}, {4, "abort"}});
inline constexpr std::uint8_t kRmppActive = 1;
inline constexpr std::uint8_t kRmppFirst = 2;

inline constexpr std::array kRmppFields{
    hex("rmppversion", 0, 8), hex("rmpptype", 1, 8).meaning(kRmppTypes),
    hex("rresptime", 2, 5),   hex("rmppflags", {2, 5}, 3),
    hex("rmppstatus", 3, 8),  hex("data1", 4, 32),
    hex("data2", 8, 32),
};
inline constexpr Layout kRmpp{"Reliable Multi-Packet Protocol", "infiniband.rmpp", 12, kRmppFields};

inline constexpr std::array kSaFields{hex("smkey", 0, 64), hex("attributeoffset", 8, 16),
                                      hex("componentmask", 12, 64)};
inline constexpr Layout kSa{"Subnet Administration", "infiniband.sa", 20, kSaFields};

inline constexpr std::array kLidRecordFields{hex("lid", 0, 16)};
inline constexpr Layout kLidRecord{"Record identifier", "infiniband.sa", 4, kLidRecordFields};

inline constexpr std::array kPortRecordFields{hex("endportlid", 0, 16), hex("portnum", 2, 8)};
inline constexpr Layout kPortRecord{"Record identifier", "infiniband.sa", 4, kPortRecordFields};

inline constexpr std::array kBlockRecordFields{hex("lid", 0, 16), hex("blocknum_sixteenbit", 2, 16)};
inline constexpr Layout kBlockRecord{"Record identifier", "infiniband.sa", 8, kBlockRecordFields};

inline constexpr std::array kPkeyRecordFields{hex("lid", 0, 16), hex("blocknum_sixteenbit", 2, 16),
                                              hex("portnum", 4, 8)};
inline constexpr Layout kPkeyRecord{"Record identifier", "infiniband.sa", 8, kPkeyRecordFields};

inline constexpr std::array kSlToVlRecordFields{hex("lid", 0, 16), hex("inputportnum", 2, 8),
                                                hex("outputportnum", 3, 8)};
inline constexpr Layout kSlToVlRecord{"Record identifier", "infiniband.sa", 8, kSlToVlRecordFields};

inline constexpr std::array kArbitrationRecordFields{hex("lid", 0, 16), hex("outputportnum", 2, 8)};
inline constexpr Layout kArbitrationRecord{"Record identifier", "infiniband.sa", 8, kArbitrationRecordFields};

inline constexpr std::array kLinkRecordFields{
    hex("fromlid", 0, 16),
    hex("fromport", 2, 8),
    hex("toport", 3, 8),
    hex("tolid", 4, 16),
};
inline constexpr Layout kLinkRecord{"LinkRecord", "infiniband.linkrecord", 8, kLinkRecordFields};

// tshark files the service record's fields under the link record.
inline constexpr std::array kServiceRecordFields{
    hex("serviceid", 0, 64),     ipv6("servicegid", 8),     hex("servicep_key", 24, 16),
    hex("servicelease", 28, 32), raw("servicekey", 32, 16), raw("servicename", 48, 64),
};
inline constexpr Layout kServiceRecord{"ServiceRecord", "infiniband.linkrecord", 176, kServiceRecordFields};

inline constexpr std::array kPathRecordFields{
    ipv6("dgid", 8),
    ipv6("sgid", 24),
    hex("dlid", 40, 16),
    hex("slid", 42, 16),
    hex("rawtraffic", 44, 1),
    hex("flowlabel", {44, 4}, 20),
    hex("hoplimit", 47, 8),
    hex("tclass", 48, 8),
    hex("reversible", 49, 1),
    hex("numbpath", {49, 1}, 7),
    hex("p_key", 50, 16),
    hex("sl", {53, 4}, 4, 4),
    hex("mtuselector", 54, 2),
    hex("mtu", {54, 2}, 6).meaning(kMtuCodes),
    hex("rateselector", 55, 2),
    hex("rate", {55, 2}, 6),
    hex("packetlifetimeselector", 56, 2),
    hex("packetlifetime", {56, 2}, 6),
    hex("preference", 57, 8),
};
inline constexpr Layout kPathRecord{"PathRecord", "infiniband.pathrecord", 64, kPathRecordFields};

inline constexpr std::array kMulticastMemberFields{
    ipv6("mgid", 0),
    ipv6("portgid", 16),
    hex("q_key", 32, 32),
    hex("mlid", 36, 16),
    hex("mtuselector", 38, 2),
    hex("mtu", {38, 2}, 6).meaning(kMtuCodes),
    hex("tclass", 39, 8),
    hex("p_key", 40, 16),
    hex("rateselector", 42, 2),
    hex("rate", {42, 2}, 6),
    hex("packetlifetimeselector", 43, 2),
    hex("packetlifetime", {43, 2}, 6),
    hex("sl", 44, 4),
    hex("flowlabel", {44, 4}, 20),
    hex("hoplimit", 47, 8),
    hex("scope", 48, 4),
    hex("joinstate", {48, 4}, 4),
    hex("proxyjoin", 49, 1),
};
inline constexpr Layout kMulticastMember{"MCMemberRecord", "infiniband.mcmemberrecord", 52,
                                         kMulticastMemberFields};

inline constexpr std::array kInformInfoFields{
    ipv6("gid", 0),
    hex("lidrangebegin", 16, 16),
    hex("lidrangeend", 18, 16),
    hex("isgeneric", 22, 8),
    hex("subscribe", 23, 8),
    hex("type", 24, 16),
    hex("trapnumberdeviceid", 26, 16),
    hex("qpn", 28, 24),
    hex("resptimevalue", {31, 3}, 5),
    hex("producertypevendorid", 33, 24),
};
inline constexpr Layout kInformInfo{"InformInfo", "infiniband.informinfo", 36, kInformInfoFields};

inline constexpr auto kSaAttributes = std::to_array<Attribute>({
    {0x01, "ClassPortInfo", {{{&kClassPortInfo}}}},
    {0x02, "Notice", {{{&kNotice}}}},
    {0x03, "InformInfo", {{{&kInformInfo}}}},
    {0x11, "NodeRecord", {{{&kLidRecord}, {&kNodeInfo, 4}, {&kNodeDescription, 44}}}},
    {0x12, "PortInfoRecord", {{{&kPortRecord}, {&kPortInfo, 4}}}},
    {0x13, "SLtoVLMappingTableRecord", {{{&kSlToVlRecord}, {&kSlToVl, 8}}}},
    {0x14, "SwitchInfoRecord", {{{&kLidRecord}, {&kSwitchInfo, 4}}}},
    {0x15, "LinearForwardingTableRecord", {{{&kBlockRecord}, {&kLinearForwarding, 8}}}},
    {0x17, "MulticastForwardingTableRecord", {{{&kLidRecord}, {&kMulticastForwarding, 8}}}},
    {0x18, "SMInfoRecord", {{{&kLidRecord}, {&kSmInfo, 4}}}},
    {0x20, "LinkRecord", {{{&kLinkRecord}}}},
    {0x30, "GuidInfoRecord", {{{&kLidRecord}, {&kGuidInfo, 8}}}},
    {0x31, "ServiceRecord", {{{&kServiceRecord}}}},
    {0x33, "P_KeyTableRecord", {{{&kPkeyRecord}, {&kPkeyTable, 8}}}},
    {0x35, "PathRecord", {{{&kPathRecord}}}},
    {0x36, "VLArbitrationTableRecord", {{{&kArbitrationRecord}, {&kVlArbitration, 8}}}},
    {0x38, "MCMemberRecord", {{{&kMulticastMember}}}},
    {0x39, "TraceRecord"},
    {0x3a, "MultiPathRecord"},
    {0x3b, "ServiceAssociationRecord"},
    {0xf3, "InformInfoRecord"},
});

}  // namespace fabscope::wire
