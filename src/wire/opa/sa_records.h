// Omni-Path's SA records of what the fabric is made of, and who uses it.
#pragma once

#include "wire/opa/port_record.h"

namespace fabscope::wire::opa {

inline constexpr std::array kNodeInfoFields{dec("node_type", 2, 8).meaning(kNodeTypes),
                                            dec("port_count", 3, 8),
                                            hex("node_guid", 16, 64),
                                            hex("port_guid", 24, 64),
                                            hex("system_guid", 8, 64),
                                            dec("local_port", 40, 8),
                                            dec("partition_cap", 32, 16),
                                            dec("base_version", 0, 8),
                                            dec("class_version", 1, 8),
                                            hex("vendor_id", 41, 24),
                                            hex("device_id", 34, 16),
                                            hex("revision", 36, 32)};

inline constexpr auto kNodeFields =
    joined(std::array{kLid, text("description", 52, 64)}, placed(kNodeInfoFields, 8));
inline constexpr Layout kNode{"NodeRecord", "", 116, kNodeFields};
inline constexpr auto kNodeSelectors = std::to_array<Selector>({
    {By::lid, "lid", 0x1},
    {By::node_type, "node_type", 0x10},
    {By::system_guid, "system_guid", 0x80},
    {By::node_guid, "node_guid", 0x100},
    {By::port_guid, "port_guid", 0x200},
    {By::name, "description", 0x8000},
});
inline constexpr RecordType kNodes{Recipient::omni_path_sa, 0x11, &kNode, kNodeSelectors};

inline constexpr std::array kManagerFields{kLid,
                                           hex("port_guid", 8, 64),
                                           dec("state", {33, 4}, 4).meaning(kSmStates),
                                           dec("priority", 32, 4),
                                           dec("initial_priority", 33, 4),
                                           dec("elevated_priority", {32, 4}, 4),
                                           dec("activity_count", 24, 32),
                                           dec("elapsed_seconds", 28, 32),
                                           hex("sm_key", 16, 64)};
inline constexpr Layout kManager{"SMInfoRecord", "", 34, kManagerFields};
inline constexpr RecordType kManagers{Recipient::omni_path_sa, 0x18, &kManager, kByLid};

inline constexpr std::array kLinkFields{dec("from_lid", 0, 32), dec("from_port", 4, 8), dec("to_lid", 8, 32),
                                        dec("to_port", 5, 8)};
inline constexpr Layout kLink{"LinkRecord", "", 12, kLinkFields};
inline constexpr RecordType kLinks{Recipient::omni_path_sa, 0x20, &kLink, ib::kLinkSelectors};

/// Paths come in InfiniBand's format, but with Omni-Path's meaning for a rate.
inline constexpr auto kPathFields = [] {
  auto fields = ib::kPathFields;
  std::ranges::find(fields, "bits_per_second", &Field::name)->codes = kRateBits;
  return fields;
}();
inline constexpr Layout kPath{"PathRecord", "", ib::kPath.size, kPathFields};
inline constexpr RecordType kPaths = [] {
  RecordType type = ib::kPaths;
  type.layout = &kPath;
  return type;
}();

/// One node of a route. Its four GUIDs travel XORed with `kTraceMask`, and the manager forgets to swap one.
inline constexpr std::uint64_t kTraceMask = 0x5555'5555;
inline constexpr std::array kHopFields{dec("node_type", 3, 8).meaning(kNodeTypes),
                                       hex("node_guid", 8, 64).sent_backwards(),
                                       dec("entry_port", 4, 8),
                                       dec("exit_port", 5, 8),
                                       hex("system_guid", 16, 64),
                                       hex("entry_port_guid", 24, 64),
                                       hex("exit_port_guid", 32, 64),
                                       dec("id_generation", 0, 16)};
inline constexpr Layout kHop{"TraceRecord", "", 40, kHopFields};
inline constexpr RecordType kTrace{Recipient::omni_path_sa, 0x39,   &kHop,           ib::kPathSelectors,
                                   Method::get_trace_table, &kPath, ib::kPathPresets};

inline constexpr auto kServiceFields =
    joined(std::array{hex("service_id", 0, 64), text("name", 56, 64), ipv6("gid", 16), dec("lid", 8, 32),
                      hex("pkey", 12, 16), dec("lease_seconds", 32, 32), raw("key", 40, 16)},
           placed(ib::kServiceDataFields, 120));
inline constexpr Layout kService{"ServiceRecord", "", 184, kServiceFields};
inline constexpr auto kServiceSelectors = std::to_array<Selector>({{By::service_id, "service_id", 0x1},
                                                                   {By::lid, "lid", 0x2},
                                                                   {By::gid, "gid", 0x10},
                                                                   {By::name, "name", 0x100}});
inline constexpr RecordType kServices{Recipient::omni_path_sa, 0x31, &kService, kServiceSelectors};

inline constexpr std::array kMemberFields{
    ipv6("mgid", 0),
    hex("mlid", 52, 32),
    ipv6("port_gid", 16),
    dec("join_state", {48, 4}, 4).as(ValueKind::bit_set, ib::kJoinStates),
    hex("pkey", 40, 16),
    hex("qkey", 32, 32),
    dec("sl", 44, 5),
    dec("mtu_bytes", {38, 2}, 6).as(ValueKind::amount, ib::kMtuBytes),
    dec("bits_per_second", {42, 2}, 6).as(ValueKind::amount, kRateBits),
    dec("packet_life_ns", {43, 2}, 6).as(ValueKind::time_code),
    dec("hop_limit", 47, 8),
    dec("traffic_class", 39, 8),
    dec("scope", 48, 4),
    flag("proxy_join", 49)};
inline constexpr Layout kMember{"MCMemberRecord", "", 56, kMemberFields};
inline constexpr auto kMemberSelectors = std::to_array<Selector>({
    {By::mgid, "mgid", 0x1},
    {By::gid, "port_gid", 0x2},
    {By::pkey, "pkey", 0x80},
    {By::sl, "sl", 0x1000},
    {By::lid, "mlid", 0x80000},
});
inline constexpr RecordType kMembers{Recipient::omni_path_sa, 0x38, &kMember, kMemberSelectors};

inline constexpr std::array kSubscriptionFields{dec("subscriber_lid", 0, 32),
                                                dec("index", 4, 16),
                                                flag("subscribe", 33, 8),
                                                flag("generic", 32, 8),
                                                dec("type", 34, 16).meaning(ib::kNoticeTypes),
                                                dec("trap_or_device", 38, 16),
                                                dec("producer_or_vendor", 45, 24),
                                                ipv6("gid", 8),
                                                dec("first_lid", 24, 32),
                                                dec("last_lid", 28, 32),
                                                hex("qp", 40, 24),
                                                dec("response_time_ns", {43, 3}, 5).as(ValueKind::time_code)};
inline constexpr Layout kSubscription{"InformInfoRecord", "", 48, kSubscriptionFields};
inline constexpr auto kSubscriptionSelectors = std::to_array<Selector>({{By::lid, "subscriber_lid", 0x1}});
inline constexpr RecordType kSubscriptions{Recipient::omni_path_sa, 0xf3, &kSubscription,
                                           kSubscriptionSelectors};

inline constexpr auto kVfSelects = std::to_array<Code>({{1, "pkey"}, {2, "sl"}});
inline constexpr auto kVfOptions = std::to_array<Code>({{1, "security"}, {2, "QoS"}, {4, "no flow control"}});
inline constexpr std::array kVirtualFabricFields{
    dec("index", 0, 16),
    text("name", 8, 64),
    hex("pkey", 2, 16),
    dec("sl", {96, 3}, 5),
    dec("select", 96, 2).as(ValueKind::bit_set, kVfSelects),
    dec("options", 100, 8).as(ValueKind::bit_set, kVfOptions),
    hex("service_id", 72, 64),
    ipv6("mgid", 80),
    flag("mtu_specified", 97),
    dec("mtu_bytes", {97, 2}, 6).as(ValueKind::amount, ib::kMtuBytes),
    flag("rate_specified", 98),
    dec("bits_per_second", {98, 2}, 6).as(ValueKind::amount, kRateBits),
    flag("packet_life_specified", 99),
    dec("packet_life_increment", {99, 5}, 3),
    dec("bandwidth_percent", 101, 8),
    flag("high_priority", {102, 7}),
    dec("routing_sls", 103, 8),
    dec("preemption_rank", {104, 1}, 7),
    dec("hoq_life", {105, 3}, 5),
    flag("response_sl_specified", 106),
    dec("response_sl", {106, 3}, 5),
    flag("multicast_sl_specified", 107),
    dec("multicast_sl", {107, 3}, 5)};
inline constexpr Layout kVirtualFabric{"VFInfoRecord", "", 128, kVirtualFabricFields};
inline constexpr auto kVirtualFabricSelectors = std::to_array<Selector>({
    {By::index, "index", 0x1},
    {By::pkey, "pkey", 0x2},
    {By::name, "name", 0x8},
    {By::service_id, "service_id", 0x10},
    {By::mgid, "mgid", 0x20},
    {By::sl, "sl", 0x80},
});
inline constexpr RecordType kVirtualFabrics{Recipient::omni_path_sa, 0x89, &kVirtualFabric,
                                            kVirtualFabricSelectors};

inline constexpr std::array kSummaryFields{dec("adapters", 0, 32),
                                           dec("switches", 4, 32),
                                           dec("internal_adapter_links", 8, 32),
                                           dec("external_adapter_links", 12, 32),
                                           dec("internal_switch_links", 16, 32),
                                           dec("external_switch_links", 20, 32),
                                           dec("degraded_adapter_links", 24, 32),
                                           dec("degraded_switch_links", 28, 32),
                                           dec("omitted_adapter_links", 32, 32),
                                           dec("omitted_switch_links", 36, 32)};
inline constexpr Layout kSummary{"FabricInfoRecord", "", 408, kSummaryFields};
inline constexpr RecordType kFabricSummary{Recipient::omni_path_sa, 0x8d, &kSummary, {}, Method::get};

/// The "trusted" port is the one that the node is cabled to. The node's own claims may be false.
inline constexpr auto kQuarantinedFields = joined(
    std::array{dec("reasons", 132, 32).as(ValueKind::bit_set, kQuarantineReasons), hex("node_guid", 16, 64),
               dec("trusted_lid", 0, 32), dec("trusted_port", 4, 8), hex("trusted_node_guid", 8, 64)},
    placed(joined(std::array{text("description", 0, 64)}, placed(kNodeInfoFields, 64)), 24, "claimed"),
    placed(std::array{text("description", 0, 64), hex("node_guid", 64, 64), hex("port_guid", 72, 64)}, 136,
           "expected"));
inline constexpr Layout kQuarantined{"QuarantinedNodeRecord", "", 216, kQuarantinedFields};
inline constexpr RecordType kQuarantine{Recipient::omni_path_sa, 0x90, &kQuarantined};

inline constexpr std::array kDeviceGroupFields{text("name", 0, 64)};
inline constexpr Layout kDeviceGroup{"DeviceGroupNameRecord", "", 64, kDeviceGroupFields};
inline constexpr RecordType kDeviceGroups{Recipient::omni_path_sa, 0x9c, &kDeviceGroup};

inline constexpr std::array kGroupMemberFields{text("group", 8, 64), kLid, kPortNumber,
                                               hex("port_guid", 72, 64), text("description", 80, 64)};
inline constexpr Layout kGroupMember{"DeviceGroupMemberRecord", "", 144, kGroupMemberFields};
inline constexpr auto kGroupMemberSelectors = std::to_array<Selector>({
    {By::lid, "lid", 0x1},
    {By::group, "group", 0x8},
    {By::port_guid, "port_guid", 0x10},
    {By::name, "description", 0x20},
});
inline constexpr RecordType kGroupMembers{Recipient::omni_path_sa, 0x9b, &kGroupMember,
                                          kGroupMemberSelectors};

inline constexpr std::array kTreeMemberFields{kLid,
                                              text("description", 120, 64),
                                              dec("node_type", 5, 8).meaning(kNodeTypes),
                                              dec("port_count", 4, 8),
                                              hex("node_guid", 104, 64),
                                              hex("system_guid", 112, 64),
                                              raw("active_ports", 8, 32).as(ValueKind::number_set),
                                              raw("link_mode_ports", 72, 32).as(ValueKind::number_set)};
inline constexpr Layout kTreeMember{"DeviceTreeMemberRecord", "", 216, kTreeMemberFields};
inline constexpr RecordType kTreeMembers{Recipient::omni_path_sa, 0x9d, &kTreeMember, kByLid};

inline constexpr auto kClassFields =
    joined(ib::kCommonClassFields,
           std::array{dec("redirect_lid", 28, 32), hex("redirect_pkey", 74, 16), dec("redirect_sl", 32, 5),
                      dec("trap_lid", 60, 32), hex("trap_pkey", 72, 16), dec("trap_sl", 76, 5)});
inline constexpr Layout kClass{"ClassPortInfo", "", 80, kClassFields};
inline constexpr RecordType kClassInfo{Recipient::omni_path_sa, 0x01, &kClass, {}, Method::get};

}  // namespace fabscope::wire::opa
