// The records of Omni-Path's performance administrator, which keeps each sweep's counters as an image.
#pragma once

#include "wire/opa/sa_records.h"

namespace fabscope::wire::opa {

inline constexpr std::uint64_t kPaServiceId = 0x1100'd03c'3484'5555;

namespace pa_status {
inline constexpr std::uint16_t kBadField = 0x001c;
inline constexpr std::uint16_t kNoResources = 0x0100;
inline constexpr std::uint16_t kNoRecords = 0x0300;
inline constexpr std::uint16_t kNoPort = 0x0c00;
inline constexpr std::uint16_t kNoImage = 0x0f00;
inline constexpr std::uint16_t kPortSkipped = 0x1000;
inline constexpr std::uint16_t kPortSilent = 0x1100;
}  // namespace pa_status

/// In a request: the image `offset` sweeps after `number` (0 is the newest), or for `kImageByTime` the one
/// that covers `time`.
inline constexpr std::uint64_t kImageByTime = UINT64_MAX;
inline constexpr std::array kImageIdFields{hex("number", 0, 64), dec("offset", 8, 32), dec("time", 12, 32)};
inline constexpr Layout kImageId{"ImageID", "", 16, kImageIdFields};

constexpr auto image_at(unsigned byte) {
  return std::array{hex("image", byte, 64), dec("image_time", byte + 12, 32).as(ValueKind::unix_time)};
}

inline constexpr auto kByImage = std::to_array<Selector>({{By::image, "image"}});
inline constexpr auto kByGroup = std::to_array<Selector>({{By::group, "name"}, {By::image, "image"}});
inline constexpr auto kByVf = std::to_array<Selector>({{By::vf, "name"}, {By::image, "image"}});

inline constexpr auto kFrozenFields = image_at(0);
inline constexpr Layout kFrozen{"ImageID", "", 16, kFrozenFields};
inline constexpr RecordType kFreeze{Recipient::omni_path_pa, 0xa7, &kFrozen, kByImage, Method::set};
inline constexpr RecordType kRelease{Recipient::omni_path_pa, 0xa8, &kFrozen, kByImage, Method::set};
inline constexpr RecordType kRenew{Recipient::omni_path_pa, 0xa9, &kFrozen, kByImage, Method::set};

inline constexpr auto kMovedFields = joined(std::array{hex("old_image", 0, 64)}, image_at(16));
inline constexpr Layout kMoved{"MoveFreezeFrame", "", 32, kMovedFields};
inline constexpr auto kMoveSelectors =
    std::to_array<Selector>({{By::index, "old_image"}, {By::image, "image"}});
inline constexpr RecordType kMove{Recipient::omni_path_pa, 0xac, &kMoved, kMoveSelectors, Method::set};

inline constexpr auto kImageFields =
    joined(std::array{hex("image", 0, 64), dec("sweep_start", 16, 64).as(ValueKind::unix_time),
                      dec("sweep_duration_ns", 24, 32).times(1000), dec("interval_seconds", 68, 32),
                      dec("adapter_ports", 28, 16), dec("switches", 34, 16), dec("switch_ports", 36, 32),
                      dec("links", 40, 32), dec("silent_nodes", 48, 32), dec("silent_ports", 52, 32),
                      dec("skipped_nodes", 56, 32), dec("skipped_ports", 60, 32),
                      dec("unexpectedly_cleared_ports", 64, 32), dec("manager_count", 44, 32)},
           listed("managers", 72, 2, 80,
                  std::array{dec("lid", 0, 32).zero_if_unused(), dec("port", 5, 8), hex("port_guid", 8, 64),
                             dec("state", {4, 4}, 4).meaning(kSmStates), dec("priority", 4, 4),
                             text("description", 16, 64)}));
inline constexpr Layout kImage{"ImageInfo", "", 232, kImageFields};
inline constexpr RecordType kImageInfo{Recipient::omni_path_pa, 0xab, &kImage, kByImage};

inline constexpr std::array kNameFields{text("name", 0, 64)};
inline constexpr Layout kGroupName{"GroupList", "", 64, kNameFields};
inline constexpr RecordType kGroupList{Recipient::omni_path_pa, 0xa0, &kGroupName};
inline constexpr Layout kVfName{"VFList", "", 64, kNameFields};
inline constexpr RecordType kVfList{Recipient::omni_path_pa, 0xad, &kVfName};

inline constexpr auto kGroupRequestFields = joined(kNameFields, image_at(64));
inline constexpr Layout kGroupRequest{"GroupConfig", "", 80, kGroupRequestFields};
inline constexpr auto kVfRequestFields = joined(kNameFields, image_at(72));
inline constexpr Layout kVfRequest{"VFConfig", "", 88, kVfRequestFields};
inline constexpr auto kGroupPortFields = joined(
    std::array{text("description", 24, 64), hex("node_guid", 16, 64), dec("lid", 88, 32), dec("port", 92, 8)},
    image_at(0));
inline constexpr Layout kGroupPort{"GroupConfig", "", 96, kGroupPortFields};
inline constexpr RecordType kGroupPorts{Recipient::omni_path_pa, 0xa2,          &kGroupPort, kByGroup,
                                        Method::get_table,       &kGroupRequest};
inline constexpr RecordType kVfPorts{Recipient::omni_path_pa, 0xaf,       &kGroupPort, kByVf,
                                     Method::get_table,       &kVfRequest};

inline constexpr auto kPortStatuses = std::to_array<Code>(
    {{0, "ok"}, {1, "ignored"}, {2, "no answer"}, {3, "topology incomplete"}, {4, "unexpectedly cleared"}});

inline constexpr auto kLinkRequestFields = joined(image_at(0), std::array{text("name", 16, 64)});
inline constexpr Layout kLinkRequest{"GroupLinkInfo", "", 88, kLinkRequestFields};
inline constexpr auto kGroupLinkFields = joined(
    std::array{
        dec("from_lid", 16, 32), dec("from_port", 24, 8), dec("to_lid", 20, 32), dec("to_port", 25, 8),
        dec("mtu_bytes", 26, 4).as(ValueKind::amount, ib::kMtuBytes),
        dec("speed_active", {26, 4}, 4).meaning(kSpeeds), dec("downgrade_tx_active", 27, 4).meaning(kWidths),
        dec("downgrade_rx_active", {27, 4}, 4).meaning(kWidths), dec("status", 28, 4).meaning(kPortStatuses),
        dec("neighbor_status", {28, 4}, 4).meaning(kPortStatuses)},
    image_at(0));
inline constexpr Layout kGroupLink{"GroupLinkInfo", "", 32, kGroupLinkFields};
inline constexpr RecordType kGroupLinks{Recipient::omni_path_pa, 0xb6,         &kGroupLink, kByGroup,
                                        Method::get_table,       &kLinkRequest};

/// The PM's six categories of trouble, in its order.
inline constexpr std::array kCategoryFields{dec("integrity", 0, 32),      dec("congestion", 4, 32),
                                            dec("sma_congestion", 8, 32), dec("bubble", 12, 32),
                                            dec("security", 16, 32),      dec("routing", 20, 32)};
inline constexpr auto kWorstFields = joined(
    kCategoryFields, std::array{dec("utilization_permille", 24, 16), dec("discards_permille", 26, 16)});

inline constexpr std::uint32_t kMega = 1'000'000;
inline constexpr std::array kTrafficFields{dec("total_bytes_per_second", 0, 64).times(kMega),
                                           dec("mean_bytes_per_second", 16, 32).times(kMega),
                                           dec("min_bytes_per_second", 20, 32).times(kMega),
                                           dec("max_bytes_per_second", 24, 32).times(kMega),
                                           dec("total_packets_per_second", 8, 64).times(1000),
                                           dec("mean_packets_per_second", 72, 32).times(1000),
                                           dec("min_packets_per_second", 76, 32).times(1000),
                                           dec("max_packets_per_second", 80, 32).times(1000),
                                           dec("silent_ports", 84, 16),
                                           dec("incomplete_ports", 86, 16),
                                           dec("ports_by_tenth_of_utilization", 32, 32).repeated(10, 32)};

/// Buckets count the ports in each quarter of a category's threshold, then those at or over it.
inline constexpr auto kGroupSummaryFields = joined(
    kGroupRequestFields,
    std::array{dec("internal_ports", 80, 32), dec("external_ports", 84, 32),
               dec("max_internal_bits_per_second", 672, 8).as(ValueKind::amount, kRateBits),
               dec("min_internal_bits_per_second", 673, 8).as(ValueKind::amount, kRateBits),
               dec("max_external_bits_per_second", 674, 8).as(ValueKind::amount, kRateBits),
               dec("min_external_bits_per_second", 675, 8).as(ValueKind::amount, kRateBits),
               dec("max_internal_bytes_per_second", 676, 32).times(kMega),
               dec("max_external_bytes_per_second", 680, 32).times(kMega)},
    placed(kTrafficFields, 88, "internal"), placed(kTrafficFields, 176, "send"),
    placed(kTrafficFields, 264, "receive"), placed(kWorstFields, 352, "internal_worst"),
    listed("internal_buckets", 392, 5, 24, kCategoryFields), placed(kWorstFields, 512, "external_worst"),
    listed("external_buckets", 552, 5, 24, kCategoryFields));
inline constexpr Layout kGroupSummary{"GroupInfo", "", 684, kGroupSummaryFields};
inline constexpr RecordType kGroupInfo{Recipient::omni_path_pa, 0xa1, &kGroupSummary, kByGroup};

inline constexpr auto kVfSummaryFields =
    joined(kVfRequestFields,
           std::array{dec("internal_ports", 88, 32),
                      dec("max_internal_bits_per_second", 340, 8).as(ValueKind::amount, kRateBits),
                      dec("min_internal_bits_per_second", 341, 8).as(ValueKind::amount, kRateBits),
                      dec("max_internal_bytes_per_second", 342, 32).times(kMega)},
           placed(kTrafficFields, 92, "internal"), placed(kWorstFields, 180, "internal_worst"),
           listed("internal_buckets", 220, 5, 24, kCategoryFields));
inline constexpr Layout kVfSummary{"VFInfo", "", 346, kVfSummaryFields};
inline constexpr RecordType kVfInfo{Recipient::omni_path_pa, 0xae, &kVfSummary, kByVf};

inline constexpr std::uint32_t kDeltaFlag = 0x1;
inline constexpr std::uint32_t kUnexpectedClearFlag = 0x2;
inline constexpr auto kCounterFlags = std::to_array<Code>({{kDeltaFlag, "delta"},
                                                           {kUnexpectedClearFlag, "unexpectedly cleared"},
                                                           {0x4, "shared VL"},
                                                           {0x8, "user counters"},
                                                           {0x10, "clearing failed"}});
inline constexpr std::array kCounterHeadFields{kLid, kPortNumber,
                                               dec("flags", 8, 32).as(ValueKind::bit_set, kCounterFlags)};
inline constexpr std::uint32_t kFlitBytes = 8;
inline constexpr std::array kDataCounterFields{
    dec("port_xmit_bytes", 0, 64).times(kFlitBytes), dec("port_rcv_bytes", 8, 64).times(kFlitBytes),
    dec("port_xmit_packets", 16, 64), dec("port_rcv_packets", 24, 64)};
inline constexpr std::array kCongestionCounterFields{dec("congestion_discards", 0, 64),
                                                     dec("port_xmit_wait", 8, 64),
                                                     dec("port_rcv_fecn", 16, 64),
                                                     dec("port_rcv_becn", 24, 64),
                                                     dec("port_xmit_time_congested", 32, 64),
                                                     dec("port_xmit_wasted_bandwidth", 40, 64),
                                                     dec("port_xmit_wait_data", 48, 64),
                                                     dec("port_rcv_bubble", 56, 64),
                                                     dec("port_mark_fecn", 64, 64)};
inline constexpr auto kCounterFields = joined(
    placed(kDataCounterFields, 40),
    std::array{dec("port_multicast_xmit_packets", 72, 64), dec("port_multicast_rcv_packets", 80, 64),
               dec("local_link_integrity_errors", 88, 64), dec("fm_config_errors", 96, 64),
               dec("port_rcv_errors", 104, 64), dec("excessive_buffer_overrun_errors", 112, 64),
               dec("port_rcv_constraint_errors", 120, 64), dec("port_rcv_switch_relay_errors", 128, 64),
               dec("port_xmit_discards", 136, 64), dec("port_xmit_constraint_errors", 144, 64),
               dec("port_rcv_remote_physical_errors", 152, 64), dec("link_error_recovery", 232, 32),
               dec("link_downed", 236, 32), dec("uncorrectable_errors", 240, 8)},
    placed(kCongestionCounterFields, 160));
/// Levels, not counts. Link quality runs from 5 (best) to 1, and is 0 for a link that is down.
inline constexpr std::array kGaugeFields{dec("lanes_down", 241, 4), dec("link_quality", {241, 5}, 3)};
inline constexpr auto kCountersFields =
    joined(kCounterHeadFields, image_at(24), kCounterFields, kGaugeFields);
inline constexpr Layout kCounters{"PortCounters", "", 248, kCountersFields};
inline constexpr auto kCounterSelectors = std::to_array<Selector>(
    {{By::lid, "lid"}, {By::port, "port"}, {By::flags, "flags"}, {By::image, "image"}});
inline constexpr RecordType kPortCounters{Recipient::omni_path_pa, 0xa3, &kCounters, kCounterSelectors,
                                          Method::get};

/// The manager sends only the low 16 bits of the discards, at the start of their 64.
inline constexpr auto kVfCountersFields = joined(
    std::array{text("name", 24, 64)}, kCounterHeadFields, image_at(96), placed(kDataCounterFields, 112),
    std::array{dec("port_xmit_discards", 144, 16)}, placed(kCongestionCounterFields, 152));
inline constexpr Layout kVfCounters{"VFPortCounters", "", 224, kVfCountersFields};
inline constexpr auto kVfCounterSelectors = std::to_array<Selector>(
    {{By::lid, "lid"}, {By::port, "port"}, {By::flags, "flags"}, {By::vf, "name"}, {By::image, "image"}});
inline constexpr RecordType kVfPortCounters{Recipient::omni_path_pa, 0xb0, &kVfCounters, kVfCounterSelectors,
                                            Method::get};

/// What the worst ports can be ranked by. Those that begin "vf-" count one virtual fabric's share.
inline constexpr auto kFocuses = std::to_array<Code>({
    {0x20001, "utilization"},
    {0x20101, "low-utilization"},
    {0x20082, "packet-rate"},
    {0x30001, "integrity"},
    {0x30002, "congestion"},
    {0x30003, "sma-congestion"},
    {0x30004, "bubble"},
    {0x30005, "security"},
    {0x30006, "routing"},
    {0x10101, "cleared"},
    {0x10102, "silent"},
    {0x10103, "skipped"},
    {0x20083, "vf-utilization"},
    {0x20103, "vf-low-utilization"},
    {0x20084, "vf-packet-rate"},
    {0x30007, "vf-congestion"},
    {0x30008, "vf-bubble"},
});
inline constexpr std::array kRankingFields{hex("focus", 0, 32), dec("limit", 8, 32)};
inline constexpr auto kGroupFocusFields = joined(kGroupRequestFields, placed(kRankingFields, 80));
inline constexpr Layout kGroupFocusRequest{"FocusPorts", "", 92, kGroupFocusFields};
inline constexpr auto kVfFocusFields = joined(kVfRequestFields, placed(kRankingFields, 88));
inline constexpr Layout kVfFocusRequest{"VFFocusPorts", "", 100, kVfFocusFields};
inline constexpr auto kFocusLinkFields = joined(
    std::array{text("description", 40, 64), dec("port", 20, 8), dec("value", 24, 64),
               dec("status", 23, 4).meaning(kPortStatuses), dec("lid", 16, 32), hex("node_guid", 32, 64),
               text("neighbor_description", 128, 64), dec("neighbor_port", 108, 8),
               dec("neighbor_value", 112, 64), dec("neighbor_status", {23, 4}, 4).meaning(kPortStatuses),
               dec("neighbor_lid", 104, 32), hex("neighbor_guid", 120, 64),
               dec("bits_per_second", 21, 8).as(ValueKind::amount, kRateBits),
               dec("mtu_bytes", 22, 8).as(ValueKind::amount, ib::kMtuBytes)},
    image_at(0));
inline constexpr Layout kFocusLink{"FocusPorts", "", 192, kFocusLinkFields};
inline constexpr auto kGroupFocusSelectors = std::to_array<Selector>(
    {{By::group, "name"}, {By::focus, "focus"}, {By::limit, "limit"}, {By::image, "image"}});
inline constexpr RecordType kGroupFocus{
    Recipient::omni_path_pa, 0xaa, &kFocusLink, kGroupFocusSelectors, Method::get_table, &kGroupFocusRequest};
inline constexpr auto kVfFocusSelectors = std::to_array<Selector>(
    {{By::vf, "name"}, {By::focus, "focus"}, {By::limit, "limit"}, {By::image, "image"}});
inline constexpr RecordType kVfFocus{
    Recipient::omni_path_pa, 0xb2, &kFocusLink, kVfFocusSelectors, Method::get_table, &kVfFocusRequest};

inline constexpr auto kPmFlags = std::to_array<Code>({{0x01, "VL counters"},
                                                      {0x02, "adapter counters"},
                                                      {0x04, "clear data counters"},
                                                      {0x08, "clear 64-bit counters"},
                                                      {0x10, "clear 32-bit counters"},
                                                      {0x20, "clear 8-bit counters"},
                                                      {0x40, "error info"}});
inline constexpr auto kSettingsFields = joined(
    std::array{dec("sweep_interval_seconds", 0, 32), dec("max_clients", 4, 32),
               dec("images_in_memory", 8, 32), dec("freeze_slots", 12, 32), dec("lease_seconds", 16, 32),
               dec("flags", 20, 32).as(ValueKind::bit_set, kPmFlags), dec("memory_bytes", 72, 64),
               dec("max_attempts", 80, 32), dec("response_timeout_ns", 84, 32).times(kMega),
               dec("min_response_timeout_ns", 88, 32).times(kMega), dec("max_parallel_nodes", 92, 32),
               dec("batch_size", 96, 32), dec("error_clear_eighths", 100, 8)},
    placed(kCategoryFields, 32, "thresholds"),
    placed(std::array{dec("local_link_integrity_errors", 0, 8), dec("port_rcv_errors", 1, 8),
                      dec("excessive_buffer_overrun_errors", 2, 8), dec("link_error_recovery", 3, 8),
                      dec("link_downed", 4, 8), dec("uncorrectable_errors", 5, 8),
                      dec("fm_config_errors", 6, 8), dec("link_quality", 7, 8), dec("lanes_down", 8, 8)},
           56, "integrity_weights"),
    placed(std::array{dec("port_xmit_wait", 0, 8), dec("congestion_discards", 1, 8),
                      dec("port_rcv_fecn", 2, 8), dec("port_rcv_becn", 3, 8),
                      dec("port_xmit_time_congested", 4, 8), dec("port_mark_fecn", 5, 8)},
           24, "congestion_weights"));
inline constexpr Layout kSettings{"PMConfig", "", 104, kSettingsFields};
inline constexpr RecordType kPmSettings{Recipient::omni_path_pa, 0xa6, &kSettings, {}, Method::get};

inline constexpr RecordType kPaClassInfo{Recipient::omni_path_pa, 0x01, &kClass, {}, Method::get};

}  // namespace fabscope::wire::opa
