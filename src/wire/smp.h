// Subnet management packets and their attributes (IBA chapter 14).
#pragma once

#include "wire/mad.h"
#include "wire/transport.h"

namespace fabscope::wire {

inline constexpr std::size_t kSmpDataOffset = 64;

// Offsets in these two are from the start of the MAD, whose common header they partly redefine.
inline constexpr std::array kSmpFields{hex("mkey", 24, 64)};
inline constexpr Layout kSmp{"LID-routed SMP", "infiniband.smplid", 32, kSmpFields};

inline constexpr std::array kDirectedSmpFields{
    hex("smpstatus", 4, 16),     hex("hoppointer", 6, 8),
    hex("hopcount", 7, 8),       hex("mkey", 24, 64).known_as("infiniband.smplid.mkey"),
    hex("drslid", 32, 16),       hex("drdlid", 34, 16),
    raw("initialpath", 128, 64), raw("returnpath", 192, 64),
};
inline constexpr Layout kDirectedSmp{"Directed-route SMP", "infiniband.smpdirected", kMadSize,
                                     kDirectedSmpFields};

inline constexpr std::array kNodeDescriptionFields{text("nodestring", 0, 64)};
inline constexpr Layout kNodeDescription{"NodeDescription", "infiniband.nodedescription", 64,
                                         kNodeDescriptionFields};

inline constexpr auto kNodeTypes = std::to_array<Code>({{1, "adapter"}, {2, "switch"}, {3, "router"}});

inline constexpr std::array kNodeInfoFields{
    hex("baseversion", 0, 8), hex("classversion", 1, 8),     hex("nodetype", 2, 8).meaning(kNodeTypes),
    hex("numports", 3, 8),    hex("systemimageguid", 4, 64), hex("nodeguid", 12, 64),
    hex("portguid", 20, 64),  hex("partitioncap", 28, 16),   hex("deviceid", 30, 16),
    hex("revision", 32, 32),  hex("localportnum", 36, 8),    hex("vendorid", 37, 24),
};
inline constexpr Layout kNodeInfo{"NodeInfo", "infiniband.nodeinfo", 40, kNodeInfoFields};

inline constexpr std::array kSwitchInfoFields{
    hex("linearfdbcap", 0, 16),
    hex("randomfdbcap", 2, 16),
    hex("multicastfdbcap", 4, 16),
    hex("linearfdbtop", 6, 16),
    hex("defaultport", 8, 8),
    hex("defaultmulticastprimaryport", 9, 8),
    hex("defaultmulticastnotprimaryport", 10, 8),
    hex("lifetimevalue", 11, 5),
    hex("portstatechange", {11, 5}, 1),
    hex("optimizedsltovlmappingprogramming", {11, 6}, 2),
    hex("lidsperport", 12, 16),
    hex("partitionenforcementcap", 14, 16),
    hex("inboundenforcementcap", 16, 1),
    hex("outboundenforcementcap", {16, 1}, 1),
    hex("filterrawinboundcap", {16, 2}, 1),
    hex("filterrawoutboundcap", {16, 3}, 1),
    hex("enhancedportzero", {16, 4}, 1),
    hex("multicastfdbtop", 18, 16),
};
inline constexpr Layout kSwitchInfo{"SwitchInfo", "infiniband.switchinfo", 20, kSwitchInfoFields};

inline constexpr std::array kGuidInfoFields{
    hex("guid", 0, 64).repeated(8, 64).known_as("infiniband.switchinfo.guid")};
inline constexpr Layout kGuidInfo{"GUIDInfo", "infiniband.guidinfo", 64, kGuidInfoFields};

inline constexpr auto kLinkWidths =
    std::to_array<Code>({{1, "1X"}, {2, "4X"}, {4, "8X"}, {8, "12X"}, {16, "2X"}});
inline constexpr auto kLinkSpeeds = std::to_array<Code>({{1, "SDR"}, {2, "DDR"}, {4, "QDR"}});
inline constexpr auto kExtendedLinkSpeeds =
    std::to_array<Code>({{1, "FDR"}, {2, "EDR"}, {4, "HDR"}, {8, "NDR"}});
inline constexpr auto kSecondExtendedLinkSpeeds = std::to_array<Code>({{1, "XDR"}});
inline constexpr auto kPortStates =
    std::to_array<Code>({{1, "down"}, {2, "initialize"}, {3, "armed"}, {4, "active"}});
inline constexpr auto kPhysicalStates = std::to_array<Code>({
    {1, "sleep"},
    {2, "polling"},
    {3, "disabled"},
    {4, "training"},
    {5, "link up"},
    {6, "error recovery"},
    {7, "phy test"},
});

inline constexpr std::array kPortInfoFields{
    hex("m_key", 0, 64),
    hex("gidprefix", 8, 64).known_as("infiniband.portinfo.guid"),
    hex("lid", 16, 16),
    hex("mastersmlid", 18, 16),
    hex("capabilitymask", 20, 32),
    hex("diagcode", 24, 16),
    hex("m_keyleaseperiod", 26, 16),
    hex("localportnum", 28, 8),
    hex("linkwidthenabled", 29, 8),
    hex("linkwidthsupported", 30, 8),
    hex("linkwidthactive", 31, 8).meaning(kLinkWidths),
    hex("linkspeedsupported", 32, 4),
    hex("portstate", {32, 4}, 4).meaning(kPortStates),
    hex("portphysicalstate", 33, 4).meaning(kPhysicalStates),
    hex("linkdowndefaultstate", {33, 4}, 4),
    hex("m_keyprotectbits", 34, 2),
    hex("lmc", {34, 5}, 3),
    hex("linkspeedactive", 35, 4).meaning(kLinkSpeeds),
    hex("linkspeedenabled", {35, 4}, 4),
    hex("neighbormtu", 36, 4).meaning(kMtuCodes),
    hex("mastersmsl", {36, 4}, 4),
    hex("vlcap", 37, 4),
    hex("inittype", {37, 4}, 4),
    hex("vlhighlimit", 38, 8),
    hex("vlarbitrationhighcap", 39, 8),
    hex("vlarbitrationlowcap", 40, 8),
    hex("inittypereply", 41, 4),
    hex("mtucap", {41, 4}, 4).meaning(kMtuCodes),
    hex("vlstallcount", 42, 3),
    hex("hoqlife", {42, 3}, 5),
    hex("operationalvls", 43, 4),
    hex("partitionenforcementinbound", {43, 4}, 1),
    hex("partitionenforcementoutbound", {43, 5}, 1),
    hex("filterrawinbound", {43, 6}, 1),
    hex("filterrawoutbound", {43, 7}, 1),
    hex("m_keyviolations", 44, 16),
    hex("p_keyviolations", 46, 16),
    hex("q_keyviolations", 48, 16),
    hex("guidcap", 50, 8),
    hex("clientreregister", 51, 1),
    hex("subnettimeout", {51, 3}, 5),
    hex("resptimevalue", {52, 3}, 5),
    hex("localphyerrors", 53, 4),
    hex("overrunerrors", {53, 4}, 4),
    hex("maxcredithint", 54, 16),
    hex("linkspeedextactive2", {56, 1}, 2).meaning(kSecondExtendedLinkSpeeds),
    hex("linkspeedextsupported2", {56, 3}, 2),
    hex("linkspeedextenabled2", {56, 5}, 3),
    hex("linkroundtriplatency", 57, 24),
    hex("capabilitymask2", 60, 16),
    hex("linkspeedextactive", 62, 4).meaning(kExtendedLinkSpeeds),
    hex("linkspeedextsupported", {62, 4}, 4),
    hex("linkspeedextenabled", {63, 3}, 5),
};
inline constexpr Layout kPortInfo{"PortInfo", "infiniband.portinfo", 64, kPortInfoFields};

inline constexpr std::array kPkeyTableFields{
    hex("membershiptype", 0, 1).repeated(32, 16),
    hex("p_keybase", {0, 1}, 15).repeated(32, 16),
};
inline constexpr Layout kPkeyTable{"P_KeyTable", "infiniband.p_keytable", 64, kPkeyTableFields};

inline constexpr std::array kSlToVlFields{
    hex("sltovlhighbits", 0, 4).repeated(8, 8),
    hex("sltovllowbits", {0, 4}, 4).repeated(8, 8),
};
inline constexpr Layout kSlToVl{"SLtoVLMappingTable", "infiniband.sltovlmappingtable", 8, kSlToVlFields};

inline constexpr std::array kVlArbitrationFields{hex("vl", {0, 4}, 4).repeated(32, 16),
                                                 hex("weight", 1, 8).repeated(32, 16)};
inline constexpr Layout kVlArbitration{"VLArbitrationTable", "infiniband.vlarbitrationtable", 64,
                                       kVlArbitrationFields};

inline constexpr std::array kLinearForwardingFields{hex("port", 0, 8).repeated(64, 8)};
inline constexpr Layout kLinearForwarding{"LinearForwardingTable", "infiniband.linearforwardingtable", 64,
                                          kLinearForwardingFields};

inline constexpr std::array kMulticastForwardingFields{hex("portmask", 0, 16).repeated(32, 16)};
inline constexpr Layout kMulticastForwarding{
    "MulticastForwardingTable", "infiniband.multicastforwardingtable", 64, kMulticastForwardingFields};

inline constexpr auto kSmStates =
    std::to_array<Code>({{0, "not active"}, {1, "discovering"}, {2, "standby"}, {3, "master"}});

inline constexpr std::array kSmInfoFields{
    hex("guid", 0, 64),
    hex("sm_key", 8, 64),
    hex("actcount", 16, 32),
    hex("priority", 20, 4),
    hex("smstate", {20, 4}, 4).meaning(kSmStates),
};
inline constexpr Layout kSmInfo{"SMInfo", "infiniband.sminfo", 21, kSmInfoFields};

inline constexpr std::size_t kCableBytesInSmp = 48;
inline constexpr std::array kCableInfoFields{
    hex("address", 0, 16), hex("pagenumber", 2, 8),           hex("deviceaddress", 3, 8),
    hex("size", 6, 16),    raw("data", 16, kCableBytesInSmp),
};
inline constexpr Layout kCableInfo{"CableInfo", "infiniband.cableinfo", 64, kCableInfoFields};

inline constexpr std::array kPortInfoExtendedFields{hex("capabilitymask", 0, 32),
                                                    hex("fecmodeactive", 4, 16)};
inline constexpr Layout kPortInfoExtended{"PortInfoExtended", "infiniband.portinfoextended", 6,
                                          kPortInfoExtendedFields};

/// Bit 0 of the speed is FDR10.
inline constexpr std::array kMellanoxPortInfoFields{hex("linkspeedactive", 15, 8)};
inline constexpr Layout kMellanoxPortInfo{"MlnxExtPortInfo", "infiniband.mlnxextportinfo", 16,
                                          kMellanoxPortInfoFields};

inline constexpr std::array kMellanoxAdaptiveRoutingFields{hex("enabled", 0, 1)};
inline constexpr Layout kMellanoxAdaptiveRouting{"AdaptiveRoutingInfo", "infiniband.adaptiveroutinginfo", 1,
                                                 kMellanoxAdaptiveRoutingFields};

/// The attributes that we ask for.
namespace smp {
inline constexpr std::uint16_t kNodeDescription = 0x10;
inline constexpr std::uint16_t kNodeInfo = 0x11;
inline constexpr std::uint16_t kSwitchInfo = 0x12;
inline constexpr std::uint16_t kPortInfo = 0x15;
inline constexpr std::uint16_t kLinearForwarding = 0x19;
inline constexpr std::uint16_t kSmInfo = 0x20;
inline constexpr std::uint16_t kCableInfo = 0x32;
inline constexpr std::uint16_t kPortInfoExtended = 0x33;
inline constexpr std::uint16_t kMellanoxAdaptiveRouting = 0xff20;
inline constexpr std::uint16_t kMellanoxPortInfo = 0xff90;
}  // namespace smp

inline constexpr auto kSmpAttributes = std::to_array<Attribute>({
    {0x02, "Notice", {{{&kNotice}}}},
    {smp::kNodeDescription, "NodeDescription", {{{&kNodeDescription}}}},
    {smp::kNodeInfo, "NodeInfo", {{{&kNodeInfo}}}},
    {smp::kSwitchInfo, "SwitchInfo", {{{&kSwitchInfo}}}},
    {0x14, "GUIDInfo", {{{&kGuidInfo}}}},
    {smp::kPortInfo, "PortInfo", {{{&kPortInfo}}}},
    {0x16, "P_KeyTable", {{{&kPkeyTable}}}},
    {0x17, "SLtoVLMappingTable", {{{&kSlToVl}}}},
    {0x18, "VLArbitrationTable", {{{&kVlArbitration}}}},
    {smp::kLinearForwarding, "LinearForwardingTable", {{{&kLinearForwarding}}}},
    {0x1a, "RandomForwardingTable"},
    {0x1b, "MulticastForwardingTable", {{{&kMulticastForwarding}}}},
    {smp::kSmInfo, "SMInfo", {{{&kSmInfo}}}},
    {0x30, "VendorDiag"},
    {0x31, "LedInfo"},
    {smp::kCableInfo, "CableInfo", {{{&kCableInfo}}}},
    {smp::kPortInfoExtended, "PortInfoExtended", {{{&kPortInfoExtended}}}},
    {smp::kMellanoxAdaptiveRouting, "AdaptiveRoutingInfo", {{{&kMellanoxAdaptiveRouting}}}},
    {smp::kMellanoxPortInfo, "MlnxExtPortInfo", {{{&kMellanoxPortInfo}}}},
});

}  // namespace fabscope::wire
