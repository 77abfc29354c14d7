// InfiniBand's SA records, whole and under the names that `query` gives their fields.
#pragma once

#include "wire/record.h"
#include "wire/sa.h"

namespace fabscope::wire::ib {

/// Takes fields from the table that `decode` shows under tshark's names, so that each place is stated once.
struct From {
  /// `theirs` may be left out where it is `ours` without the underscores.
  [[nodiscard]] constexpr Field hex(std::string_view ours, std::string_view theirs = {}) const {
    const auto letters = [](std::string_view name) {
      std::array<char, 48> kept{};
      std::ranges::remove_copy(name, kept.begin(), '_');
      return kept;
    };
    const auto wanted = letters(theirs.empty() ? ours : theirs);
    for (Field field : layout.fields) {
      if (field.name.front() != wanted.front() || letters(field.name) != wanted) continue;
      field.name = ours;
      field.full_name = {};
      field.offset += offset * 8;
      return field;
    }
    throw std::bad_optional_access();
  }
  /// What is not a number keeps its format.
  [[nodiscard]] constexpr Field operator()(std::string_view ours, std::string_view theirs = {}) const {
    Field field = hex(ours, theirs);
    if (field.format == Format::hex) field.format = Format::decimal;
    return field;
  }
  [[nodiscard]] constexpr Field flag(std::string_view ours, std::string_view theirs = {}) const {
    return (*this)(ours, theirs).as(ValueKind::truth);
  }
  [[nodiscard]] constexpr Field time(std::string_view ours, std::string_view theirs) const {
    return (*this)(ours, theirs).as(ValueKind::time_code);
  }

  const Layout& layout;
  unsigned offset = 0;
};

/// The last two are Omni-Path's.
inline constexpr auto kMtuBytes = std::to_array<Code>(
    {{1, "256"}, {2, "512"}, {3, "1024"}, {4, "2048"}, {5, "4096"}, {6, "8192"}, {7, "10240"}});
inline constexpr auto kRateBits = std::to_array<Code>({
    {2, "2.5e9"},  {3, "10e9"},   {4, "30e9"},   {5, "5e9"},    {6, "20e9"},    {7, "40e9"},
    {8, "60e9"},   {9, "80e9"},   {10, "120e9"}, {11, "14e9"},  {12, "56e9"},   {13, "112e9"},
    {14, "168e9"}, {15, "25e9"},  {16, "100e9"}, {17, "200e9"}, {18, "300e9"},  {19, "28e9"},
    {20, "50e9"},  {21, "400e9"}, {22, "600e9"}, {23, "800e9"}, {24, "1200e9"},
});
inline constexpr auto kJoinStates =
    std::to_array<Code>({{1, "full"}, {2, "non-member"}, {4, "send-only"}, {8, "send-only full"}});
inline constexpr auto kNoticeTypes = std::to_array<Code>(
    {{0, "fatal"}, {1, "urgent"}, {2, "security"}, {3, "subnet management"}, {4, "info"}, {0xffff, "all"}});

inline constexpr Field kLid = From{kLidRecord}("lid");

inline constexpr auto kNodeFields = [] {
  const From info{kNodeInfo, 4};
  return std::array{kLid,
                    From{kNodeDescription, 44}("description", "nodestring"),
                    info("node_type"),
                    info("port_count", "numports"),
                    info.hex("node_guid"),
                    info.hex("port_guid"),
                    info.hex("system_guid", "systemimageguid"),
                    info("local_port", "localportnum"),
                    info("partition_cap"),
                    info("base_version"),
                    info("class_version"),
                    info.hex("vendor_id"),
                    info.hex("device_id"),
                    info.hex("revision")};
}();
inline constexpr Layout kNode{"NodeRecord", "", 108, kNodeFields};
inline constexpr auto kNodeSelectors = std::to_array<Selector>({
    {By::lid, "lid", 0x1},
    {By::node_type, "node_type", 0x10},
    {By::system_guid, "system_guid", 0x40},
    {By::node_guid, "node_guid", 0x80},
    {By::port_guid, "port_guid", 0x100},
    {By::name, "description", 0x4000},
});
inline constexpr RecordType kNodes{Recipient::infiniband_sa, 0x11, &kNode, kNodeSelectors};

inline constexpr auto kPortFields = [] {
  const From id{kPortRecord};
  const From info{kPortInfo, 4};
  return std::array{
      id("lid", "endportlid"),
      id("port", "portnum"),
      wire::hex("options", 3, 8),
      info("state", "portstate"),
      info("physical_state", "portphysicalstate"),
      info("link_down_default_state").meaning(kPhysicalStates),
      info("width_active", "linkwidthactive"),
      info("width_enabled", "linkwidthenabled").as(ValueKind::bit_set, kLinkWidths),
      info("width_supported", "linkwidthsupported").as(ValueKind::bit_set, kLinkWidths),
      info("speed_active", "linkspeedactive"),
      info("speed_enabled", "linkspeedenabled").as(ValueKind::bit_set, kLinkSpeeds),
      info("speed_supported", "linkspeedsupported").as(ValueKind::bit_set, kLinkSpeeds),
      info("extended_speed_active", "linkspeedextactive"),
      info("extended_speed_enabled", "linkspeedextenabled").as(ValueKind::bit_set, kExtendedLinkSpeeds),
      info("extended_speed_supported", "linkspeedextsupported").as(ValueKind::bit_set, kExtendedLinkSpeeds),
      info("extended_speed2_active", "linkspeedextactive2"),
      info("extended_speed2_enabled", "linkspeedextenabled2")
          .as(ValueKind::bit_set, kSecondExtendedLinkSpeeds),
      info("extended_speed2_supported", "linkspeedextsupported2")
          .as(ValueKind::bit_set, kSecondExtendedLinkSpeeds),
      info("base_lid", "lid"),
      info("lmc"),
      info("local_port", "localportnum"),
      info.hex("subnet_prefix", "gidprefix"),
      info("sm_lid", "mastersmlid"),
      info("sm_sl", "mastersmsl"),
      info.hex("capability_mask"),
      info.hex("capability_mask2"),
      info.hex("diag_code"),
      info.hex("m_key"),
      info("m_key_lease_seconds", "mkeyleaseperiod"),
      info("m_key_protect", "mkeyprotectbits"),
      info("mtu_bytes", "neighbormtu").as(ValueKind::amount, kMtuBytes),
      info("mtu_cap_bytes", "mtucap").as(ValueKind::amount, kMtuBytes),
      info("vl_cap"),
      info("operational_vls"),
      info("vl_high_limit"),
      info("vl_arbitration_high_cap"),
      info("vl_arbitration_low_cap"),
      info("vl_stall_count"),
      info("hoq_life"),
      info.hex("init_type"),
      info.hex("init_type_reply"),
      info.flag("partition_enforcement_inbound"),
      info.flag("partition_enforcement_outbound"),
      info.flag("filter_raw_inbound"),
      info.flag("filter_raw_outbound"),
      info("m_key_violations"),
      info("p_key_violations"),
      info("q_key_violations"),
      info("guid_cap"),
      info.flag("client_reregister"),
      info.time("subnet_timeout_ns", "subnettimeout"),
      info.time("response_time_ns", "resptimevalue"),
      info("local_phy_errors"),
      info("overrun_errors"),
      info("max_credit_hint"),
      info("round_trip_latency_ns", "linkroundtriplatency").times(4)};
}();
inline constexpr Layout kPort{"PortInfoRecord", "", 68, kPortFields};
inline constexpr RecordType kPorts{Recipient::infiniband_sa, 0x12, &kPort, kByLidAndPort};

inline constexpr auto kSlToVlMapFields = [] {
  const From id{kSlToVlRecord};
  return std::array{kLid, id("input_port", "inputportnum"), id("output_port", "outputportnum"),
                    From{kSlToVl, 8}("vls", "sltovlhighbits").repeated(16, 4)};
}();
inline constexpr Layout kSlToVlMap{"SLtoVLMappingTableRecord", "", 16, kSlToVlMapFields};
inline constexpr auto kPortPairSelectors = std::to_array<Selector>(
    {{By::lid, "lid", 0x1}, {By::input_port, "input_port", 0x2}, {By::port, "output_port", 0x4}});
inline constexpr RecordType kSlToVlMaps{Recipient::infiniband_sa, 0x13, &kSlToVlMap, kPortPairSelectors};

inline constexpr auto kSwitchFields = [] {
  const From info{kSwitchInfo, 4};
  return std::array{kLid,
                    info("linear_fdb_cap"),
                    info("linear_fdb_top"),
                    info("random_fdb_cap"),
                    info("multicast_fdb_cap"),
                    info.hex("multicast_fdb_top"),
                    info("default_port"),
                    info("default_multicast_primary_port"),
                    info("default_multicast_not_primary_port"),
                    info("life_time", "lifetimevalue"),
                    info.flag("port_state_change"),
                    info("optimized_sl_to_vl_mapping_programming"),
                    info("lids_per_port"),
                    info("partition_enforcement_cap"),
                    info.flag("inbound_enforcement_cap"),
                    info.flag("outbound_enforcement_cap"),
                    info.flag("filter_raw_inbound_cap"),
                    info.flag("filter_raw_outbound_cap"),
                    info.flag("enhanced_port_zero")};
}();
inline constexpr Layout kSwitch{"SwitchInfoRecord", "", 24, kSwitchFields};
inline constexpr RecordType kSwitches{Recipient::infiniband_sa, 0x14, &kSwitch, kByLid};

inline constexpr std::array kLinearBlockFields{kLid, From{kBlockRecord}("block", "blocknumsixteenbit"),
                                               From{kLinearForwarding, 8}("ports", "port")};
inline constexpr Layout kLinearBlock{"LinearForwardingTableRecord", "", 72, kLinearBlockFields};
inline constexpr auto kBlockSelectors =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::block, "block", 0x2}});
inline constexpr RecordType kLinearBlocks{Recipient::infiniband_sa, 0x15, &kLinearBlock, kBlockSelectors};

inline constexpr std::array kMulticastBlockFields{
    kLid, dec("position", 2, 4), dec("block", {2, 7}, 9),
    From{kMulticastForwarding, 8}.hex("port_masks", "portmask")};
inline constexpr Layout kMulticastBlock{"MulticastForwardingTableRecord", "", 72, kMulticastBlockFields};
inline constexpr auto kMulticastBlockSelectors =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::block, "block", 0x8}});
inline constexpr RecordType kMulticastBlocks{Recipient::infiniband_sa, 0x17, &kMulticastBlock,
                                             kMulticastBlockSelectors};

inline constexpr auto kManagerFields = [] {
  const From info{kSmInfo, 4};
  return std::array{kLid,
                    info.hex("port_guid", "guid"),
                    info("state", "smstate"),
                    info("priority"),
                    info("activity_count", "actcount"),
                    info.hex("sm_key")};
}();
inline constexpr Layout kManager{"SMInfoRecord", "", 25, kManagerFields};
inline constexpr RecordType kManagers{Recipient::infiniband_sa, 0x18, &kManager, kByLid};

inline constexpr auto kLinkFields = [] {
  const From link{kLinkRecord};
  return std::array{link("from_lid"), link("from_port"), link("to_lid"), link("to_port")};
}();
inline constexpr Layout kLink{"LinkRecord", "", 6, kLinkFields};
inline constexpr auto kLinkSelectors =
    std::to_array<Selector>({{By::lid, "from_lid", 0x1}, {By::port, "from_port", 0x2}});
inline constexpr RecordType kLinks{Recipient::infiniband_sa, 0x20, &kLink, kLinkSelectors};

inline constexpr std::array kGuidBlockFields{kLid, dec("block", 2, 8),
                                             From{kGuidInfo, 8}.hex("guids", "guid")};
inline constexpr Layout kGuidBlock{"GuidInfoRecord", "", 72, kGuidBlockFields};
inline constexpr RecordType kGuidBlocks{Recipient::infiniband_sa, 0x30, &kGuidBlock, kBlockSelectors};

inline constexpr std::array kServiceDataFields{
    hex("data8", 0, 8).repeated(16, 8), hex("data16", 16, 16).repeated(8, 16),
    hex("data32", 32, 32).repeated(4, 32), hex("data64", 48, 64).repeated(2, 64)};
inline constexpr auto kServiceFields = [] {
  const From service{kServiceRecord};
  Field name = service("name", "servicename");
  name.format = Format::text;
  return joined(std::array{service.hex("service_id"), name, service("gid", "servicegid"),
                           service.hex("pkey", "servicepkey"), service("lease_seconds", "servicelease"),
                           service("key", "servicekey")},
                placed(kServiceDataFields, 112));
}();
inline constexpr Layout kService{"ServiceRecord", "", 176, kServiceFields};
inline constexpr auto kServiceSelectors = std::to_array<Selector>(
    {{By::service_id, "service_id", 0x1}, {By::gid, "gid", 0x2}, {By::name, "name", 0x40}});
inline constexpr RecordType kServices{Recipient::infiniband_sa, 0x31, &kService, kServiceSelectors};

inline constexpr auto kPkeyBlockFields = [] {
  const From id{kPkeyRecord};
  return std::array{kLid, id("port", "portnum"), id("block", "blocknumsixteenbit"),
                    hex("pkeys", 8, 16).repeated(32, 16)};
}();
inline constexpr Layout kPkeyBlock{"P_KeyTableRecord", "", 72, kPkeyBlockFields};
inline constexpr auto kPkeySelectors =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::block, "block", 0x2}, {By::port, "port", 0x4}});
inline constexpr RecordType kPkeyBlocks{Recipient::infiniband_sa, 0x33, &kPkeyBlock, kPkeySelectors};

inline constexpr auto kPathFields = [] {
  const From path{kPathRecord};
  return std::array{path("source_lid", "slid"),
                    path("destination_lid", "dlid"),
                    path("source_gid", "sgid"),
                    path("destination_gid", "dgid"),
                    path.hex("pkey"),
                    path("sl"),
                    path("mtu_bytes", "mtu").as(ValueKind::amount, kMtuBytes),
                    path("bits_per_second", "rate").as(ValueKind::amount, kRateBits),
                    path.time("packet_life_ns", "packetlifetime"),
                    path.flag("reversible"),
                    path("preference"),
                    path("path_count", "numbpath"),
                    wire::hex("service_id", 0, 64),
                    path.flag("raw_traffic"),
                    path.hex("flow_label"),
                    path("hop_limit"),
                    path("traffic_class", "tclass")};
}();
inline constexpr Layout kPath{"PathRecord", "", 64, kPathFields};
inline constexpr auto kPathSelectors = std::to_array<Selector>({
    {By::service_id, "service_id", 0x3},
    {By::gid, "destination_gid", 0x4},
    {By::source_gid, "source_gid", 0x8},
    {By::lid, "destination_lid", 0x10},
    {By::source_lid, "source_lid", 0x20},
    {By::pkey, "pkey", 0x2000},
    {By::sl, "sl", 0x8000},
});
inline constexpr auto kPathPresets =
    std::to_array<Preset>({{"reversible", 1, 0x800}, {"path_count", 32, 0x1000}});
inline constexpr RecordType kPaths{.recipient = Recipient::infiniband_sa,
                                   .attribute = 0x35,
                                   .layout = &kPath,
                                   .selectors = kPathSelectors,
                                   .presets = kPathPresets};
inline constexpr auto kOnePathPresets =
    std::to_array<Preset>({{"reversible", 1, 0x800}, {"path_count", 1, 0x1000}});
inline constexpr RecordType kOnePathEach = [] {
  RecordType type = kPaths;
  type.presets = kOnePathPresets;
  return type;
}();

inline constexpr auto kArbitrationBlockFields = [] {
  const From table{kVlArbitration};
  return joined(std::array{kLid, From{kArbitrationRecord}("port", "outputportnum"), dec("block", 3, 8)},
                placed(std::array{table("vl"), table("weight").zero_if_unused()}, 8, "entries"));
}();
inline constexpr Layout kArbitrationBlock{"VLArbitrationTableRecord", "", 72, kArbitrationBlockFields};
inline constexpr auto kArbitrationSelectors =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::port, "port", 0x2}, {By::block, "block", 0x4}});
inline constexpr RecordType kArbitrationBlocks{Recipient::infiniband_sa, 0x36, &kArbitrationBlock,
                                               kArbitrationSelectors};

inline constexpr auto kMemberFields = [] {
  const From member{kMulticastMember};
  return std::array{member("mgid"),
                    member.hex("mlid"),
                    member("port_gid"),
                    member("join_state").as(ValueKind::bit_set, kJoinStates),
                    member.hex("pkey"),
                    member.hex("qkey"),
                    member("sl"),
                    member("mtu_bytes", "mtu").as(ValueKind::amount, kMtuBytes),
                    member("bits_per_second", "rate").as(ValueKind::amount, kRateBits),
                    member.time("packet_life_ns", "packetlifetime"),
                    member.hex("flow_label"),
                    member("hop_limit"),
                    member("traffic_class", "tclass"),
                    member("scope"),
                    member.flag("proxy_join")};
}();
inline constexpr Layout kMember{"MCMemberRecord", "", 52, kMemberFields};
inline constexpr auto kMemberSelectors = std::to_array<Selector>({
    {By::mgid, "mgid", 0x1},
    {By::gid, "port_gid", 0x2},
    {By::lid, "mlid", 0x8},
    {By::pkey, "pkey", 0x80},
    {By::sl, "sl", 0x1000},
});
inline constexpr RecordType kMembers{Recipient::infiniband_sa, 0x38, &kMember, kMemberSelectors};

inline constexpr auto kSubscriptionFields = [] {
  const From inform{kInformInfo, 24};
  return std::array{ipv6("subscriber_gid", 0),
                    dec("index", 16, 16),
                    inform.flag("subscribe"),
                    inform.flag("generic", "isgeneric"),
                    inform("type").meaning(kNoticeTypes),
                    inform("trap_or_device", "trapnumberdeviceid"),
                    inform("producer_or_vendor", "producertypevendorid"),
                    inform("gid"),
                    inform("first_lid", "lidrangebegin"),
                    inform("last_lid", "lidrangeend"),
                    inform.hex("qp", "qpn"),
                    inform.time("response_time_ns", "resptimevalue")};
}();
inline constexpr Layout kSubscription{"InformInfoRecord", "", 60, kSubscriptionFields};
inline constexpr auto kSubscriptionSelectors = std::to_array<Selector>({{By::gid, "subscriber_gid", 0x1}});
inline constexpr RecordType kSubscriptions{Recipient::infiniband_sa, 0xf3, &kSubscription,
                                           kSubscriptionSelectors};

/// What ClassPortInfo has in the same place in both formats.
inline constexpr auto kCommonClassFields = [] {
  const From info{kClassPortInfo};
  return std::array{info("base_version"),
                    info("class_version"),
                    info.hex("capability_mask"),
                    info.hex("capability_mask2"),
                    info.time("response_time_ns", "resptimevalue"),
                    info("redirect_gid"),
                    dec("redirect_traffic_class", 24, 8),
                    wire::hex("redirect_flow_label", {25, 4}, 20),
                    info.hex("redirect_qp"),
                    info.hex("redirect_qkey"),
                    info("trap_gid"),
                    dec("trap_traffic_class", 56, 8),
                    wire::hex("trap_flow_label", {57, 4}, 20),
                    dec("trap_hop_limit", 64, 8),
                    wire::hex("trap_qp", 65, 24),
                    wire::hex("trap_qkey", 68, 32)};
}();
inline constexpr auto kClassFields = [] {
  const From info{kClassPortInfo};
  return joined(kCommonClassFields,
                std::array{info("redirect_lid"), info.hex("redirect_pkey"), dec("redirect_sl", 25, 4),
                           info("trap_lid"), hex("trap_pkey", 62, 16), dec("trap_sl", 57, 4)});
}();
inline constexpr Layout kClass{"ClassPortInfo", "", 72, kClassFields};
inline constexpr RecordType kClassInfo{Recipient::infiniband_sa, 0x01, &kClass, {}, Method::get};

}  // namespace fabscope::wire::ib
