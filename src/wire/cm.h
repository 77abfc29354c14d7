// Connection management messages (IBA chapter 12), and rdma_cm's use of them (annex A11).
#pragma once

#include "wire/mad.h"
#include "wire/transport.h"

namespace fabscope::wire {

namespace cm_message {
inline constexpr std::uint16_t kRequest = 0x10;
inline constexpr std::uint16_t kReceipt = 0x11;
inline constexpr std::uint16_t kReject = 0x12;
inline constexpr std::uint16_t kReply = 0x13;
inline constexpr std::uint16_t kReadyToUse = 0x14;
inline constexpr std::uint16_t kDisconnectRequest = 0x15;
inline constexpr std::uint16_t kDisconnectReply = 0x16;
inline constexpr std::uint16_t kServiceRequest = 0x17;
inline constexpr std::uint16_t kServiceReply = 0x18;
}  // namespace cm_message

namespace cm_reject {
inline constexpr std::uint16_t kTimeout = 4;
inline constexpr std::uint16_t kInvalidServiceId = 8;
inline constexpr std::uint16_t kInvalidGid = 12;
inline constexpr std::uint16_t kInvalidMtu = 26;
inline constexpr std::uint16_t kConsumer = 28;
}  // namespace cm_reject

inline constexpr auto kRejectReasons = std::to_array<Code>({
    {1, "no QP available"},
    {2, "no end-to-end context available"},
    {3, "no resources available"},
    {cm_reject::kTimeout, "timeout"},
    {5, "unsupported request"},
    {6, "invalid communication ID"},
    {7, "invalid communication instance"},
    {cm_reject::kInvalidServiceId, "invalid service ID"},
    {9, "invalid transport service type"},
    {10, "stale connection"},
    {11, "RDC does not exist"},
    {cm_reject::kInvalidGid, "invalid GID"},
    {13, "invalid LID"},
    {14, "invalid service level"},
    {15, "invalid traffic class"},
    {16, "invalid hop limit"},
    {17, "invalid packet rate"},
    {18, "invalid alternate GID"},
    {19, "invalid alternate LID"},
    {20, "invalid alternate service level"},
    {21, "invalid alternate traffic class"},
    {22, "invalid alternate hop limit"},
    {23, "invalid alternate packet rate"},
    {24, "port and CM redirection"},
    {25, "port redirection"},
    {cm_reject::kInvalidMtu, "invalid path MTU"},
    {27, "insufficient responder resources"},
    {cm_reject::kConsumer, "rejected by the application"},
    {29, "invalid RNR retry count"},
    {30, "duplicate local communication ID"},
    {31, "unsupported class version"},
    {32, "invalid flow label"},
    {33, "invalid alternate flow label"},
    {35, "vendor option not supported"},
});

inline constexpr auto kServiceStatuses = std::to_array<Code>({
    {0, "success"},
    {1, "service ID not supported"},
    {2, "rejected by the application"},
    {3, "no QP available"},
    {4, "redirection"},
    {5, "unsupported class version"},
});

inline constexpr auto kCmTransports = std::to_array<Code>({{0, "RC"}, {1, "UC"}, {2, "RD"}});

inline constexpr std::array kCmRequestFields{
    hex("localcommid", 0, 32).known_as("infiniband.cm.req"),
    hex("serviceid", 8, 64),
    hex("localcaguid", 16, 64),
    hex("localqkey", 28, 32),
    hex("localqpn", 32, 24),
    hex("responderres", 35, 8),
    hex("initdepth", 39, 8),
    hex("remoteresptout", 43, 5),
    hex("transpsvctype", {43, 5}, 2).meaning(kCmTransports),
    hex("e2eflowctrl", {43, 7}, 1),
    hex("startpsn", 44, 24),
    hex("localresptout", 47, 5),
    hex("retrcount", {47, 5}, 3),
    hex("pkey", 48, 16),
    hex("pppmtu", 50, 4).meaning(kMtuCodes),
    hex("rnrretrcount", {50, 5}, 3),
    hex("maxcmretr", 51, 4),
    hex("srq", {51, 4}, 1),
    hex("ext_transport", {51, 5}, 3),
    dec("prim_locallid", 52, 16),
    dec("prim_remotelid", 54, 16),
    hex("prim_flowlabel", 88, 20, 8),
    hex("prim_pktrate", {91, 2}, 6, 8),
    hex("prim_tfcclass", 92, 8),
    hex("prim_hoplim", 93, 8),
    hex("prim_sl", 94, 4),
    hex("prim_subnetlocal", {94, 4}, 1),
    hex("prim_localacktout", 95, 5),
    dec("alt_locallid", 96, 16),
    dec("alt_remotelid", 98, 16),
};
inline constexpr Layout kCmRequest{"CM ConnectRequest", "infiniband.cm.req", 140, kCmRequestFields};
/// As much of a request as a snap length of 128 bytes keeps.
inline constexpr Layout kCmRequestStart{kCmRequest.title, kCmRequest.prefix, 35, kCmRequestFields};

// The parts of a request that depend on its content. Offsets are from the start of the request.
inline constexpr std::array kCmPathFields{ipv6("prim_localgid", 56), ipv6("prim_remotegid", 72)};
inline constexpr Layout kCmPath{"Primary path", "infiniband.cm.req", 88, kCmPathFields};

inline constexpr std::array kCmIpv4PathFields{ipv4("prim_localgid_ipv4", 68),
                                              ipv4("prim_remotegid_ipv4", 84)};
inline constexpr Layout kCmIpv4Path{"Primary path", "infiniband.cm.req", 88, kCmIpv4PathFields};

inline constexpr std::array kCmIpServiceFields{
    hex("serviceid.protocol", 13, 8),
    hex("serviceid.dport", 14, 16),
    hex("ip_cm.ipv", 141, 4),
    hex("ip_cm.sport", 142, 16),
};
inline constexpr Layout kCmIpService{"RDMA IP CM service", "infiniband.cm.req", 144, kCmIpServiceFields};

inline constexpr std::array kCmIpv4EndsFields{ipv4("sip4", 156), ipv4("dip4", 172)};
inline constexpr Layout kCmIpv4Ends{"IP addresses", "infiniband.cm.req.ip_cm", 176, kCmIpv4EndsFields};

inline constexpr std::array kCmIpv6EndsFields{ipv6("sip6", 144), ipv6("dip6", 160)};
inline constexpr Layout kCmIpv6Ends{"IP addresses", "infiniband.cm.req.ip_cm", 176, kCmIpv6EndsFields};

/// The port in a service ID that rdma_cm made.
constexpr std::optional<std::uint16_t> ip_service_port(std::uint64_t service_id) {
  if (service_id >> 24 != 1) return std::nullopt;
  return static_cast<std::uint16_t>(service_id);
}

inline constexpr std::array kCmReceiptFields{
    hex("localcommid", 0, 32),
    hex("remotecommid", 4, 32),
    hex("msgmraed", 8, 2),
    hex("servicetimeout", 9, 5),
};
inline constexpr Layout kCmReceipt{"CM MsgRcptAck", "infiniband.cm.mra", 10, kCmReceiptFields};

inline constexpr std::array kCmRejectFields{
    hex("localcommid", 0, 32),
    hex("remotecommid", 4, 32),
    hex("msgrej", 8, 2),
    hex("rejinfolen", 9, 7),
    hex("reason", 10, 16).meaning(kRejectReasons),
};
inline constexpr Layout kCmReject{"CM ConnectReject", "infiniband.cm.rej", 12, kCmRejectFields};

inline constexpr std::array kCmReplyFields{
    hex("localcommid", 0, 32).known_as("infiniband.cm.rep"),
    hex("remotecommid", 4, 32),
    hex("localqkey", 8, 32),
    hex("localqpn", 12, 24),
    hex("startpsn", 20, 24),
    hex("respres", 24, 8),
    hex("initdepth", 25, 8),
    hex("tgtackdelay", 26, 5),
    hex("failoveracc", {26, 5}, 2),
    hex("e2eflowctrl", {26, 7}, 1),
    hex("rnrretrcount", 27, 3),
    hex("srq", {27, 3}, 1),
    hex("localcaguid", 28, 64),
};
inline constexpr Layout kCmReply{"CM ConnectReply", "infiniband.cm.rep", 36, kCmReplyFields};

/// How every message after the request starts.
inline constexpr std::array kCmIdFields{hex("localcommid", 0, 32), hex("remotecommid", 4, 32)};
inline constexpr Layout kCmReadyToUse{"CM ReadyToUse", "infiniband.cm.rtu", 8, kCmIdFields};
inline constexpr Layout kCmDisconnectReply{"CM DisconnectReply", "infiniband.cm.drsp", 8, kCmIdFields};

inline constexpr std::array kCmDisconnectRequestFields{
    hex("localcommid", 0, 32),
    hex("remotecommid", 4, 32),
    hex("remoteqpn", 8, 24).known_as("infiniband.cm.req.remoteqpneecn"),
};
inline constexpr Layout kCmDisconnectRequest{"CM DisconnectRequest", "infiniband.cm.dreq", 12,
                                             kCmDisconnectRequestFields};

inline constexpr std::array kCmServiceRequestFields{hex("requestid", 0, 32), hex("pkey", 4, 16),
                                                    hex("serviceid", 8, 64)};
inline constexpr Layout kCmServiceRequest{"CM ServiceIDResReq", "infiniband.cm.sidr_req", 16,
                                          kCmServiceRequestFields};

inline constexpr std::array kCmServiceReplyFields{
    hex("requestid", 0, 32), hex("status", 4, 8).meaning(kServiceStatuses),
    hex("qpn", 8, 24),       hex("serviceid", 12, 64),
    hex("qkey", 20, 32),
};
inline constexpr Layout kCmServiceReply{"CM ServiceIDResReqResp", "infiniband.cm.sidr_rep", 24,
                                        kCmServiceReplyFields};

inline constexpr auto kCmAttributes = std::to_array<Attribute>({
    {0x01, "ClassPortInfo", {{{&kClassPortInfo}}}},
    {cm_message::kRequest, "ConnectRequest", {{{&kCmRequest}}}},
    {cm_message::kReceipt, "MsgRcptAck", {{{&kCmReceipt}}}},
    {cm_message::kReject, "ConnectReject", {{{&kCmReject}}}},
    {cm_message::kReply, "ConnectReply", {{{&kCmReply}}}},
    {cm_message::kReadyToUse, "ReadyToUse", {{{&kCmReadyToUse}}}},
    {cm_message::kDisconnectRequest, "DisconnectRequest", {{{&kCmDisconnectRequest}}}},
    {cm_message::kDisconnectReply, "DisconnectReply", {{{&kCmDisconnectReply}}}},
    {cm_message::kServiceRequest, "ServiceIDResReq", {{{&kCmServiceRequest}}}},
    {cm_message::kServiceReply, "ServiceIDResReqResp", {{{&kCmServiceReply}}}},
    {0x19, "LoadAlternatePath"},
    {0x1a, "AlternatePathResponse"},
});

}  // namespace fabscope::wire
