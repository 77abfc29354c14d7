// Omni-Path's SA records of what the SM has programmed: forwarding, lanes, buffers and congestion control.
#pragma once

#include "wire/opa/port_record.h"

namespace fabscope::wire::opa {

inline constexpr auto kRoutingModes = std::to_array<Code>({{1, "linear"}});
inline constexpr auto kSwitchFields = joined(
    std::array{kLid},
    placed(std::array{dec("linear_fdb_cap", 0, 32),
                      dec("linear_fdb_top", 12, 32),
                      dec("multicast_fdb_cap", 8, 32),
                      hex("multicast_fdb_top", 16, 32),
                      dec("port_group_fdb_cap", 4, 32),
                      dec("port_group_cap", 72, 8),
                      dec("port_group_top", 73, 8),
                      dec("collective_cap", 20, 32),
                      dec("collective_top", 24, 32),
                      dec("collective_mask", {77, 2}, 3),
                      dec("multicast_mask", {77, 5}, 3),
                      dec("life_time", 67, 5),
                      flag("port_state_change", {67, 5}),
                      dec("partition_enforcement_cap", 70, 16),
                      hex("capabilities", 76, 8),
                      flag("enhanced_port_zero", {76, 4}),
                      dec("routing_modes_supported", 74, 8).as(ValueKind::bit_set, kRoutingModes),
                      dec("routing_modes_enabled", 75, 8).as(ValueKind::bit_set, kRoutingModes),
                      flag("extended_sc_to_sc_supported", {81, 4}),
                      flag("address_range_supported", {81, 5}),
                      flag("adaptive_routing_supported", {81, 7}),
                      ipv6("ipv6_address", 32),
                      ipv4("ipv4_address", 48)},
           8),
    placed(std::array{flag("enabled", 0), flag("paused", {0, 1}), dec("algorithm", {0, 2}, 3),
                      dec("frequency", {0, 5}, 3), flag("lost_routes_only", 1), dec("threshold", {1, 1}, 3)},
           86, "adaptive_routing"));
inline constexpr Layout kSwitch{"SwitchInfoRecord", "", 92, kSwitchFields};
inline constexpr RecordType kSwitches{Recipient::omni_path_sa, 0x14, &kSwitch, kByLid};

/// Entry N of a forwarding block is for LID 64 * block + N.
inline constexpr unsigned kLidsInBlock = 64;
inline constexpr std::uint8_t kNoRoute = 255;

inline constexpr std::array kLinearBlockFields{kLid, dec("block", {5, 6}, 18),
                                               dec("ports", 8, 8).repeated(kLidsInBlock, 8)};
inline constexpr Layout kLinearBlock{"LinearForwardingTableRecord", "", 72, kLinearBlockFields};
inline constexpr auto kLinearSelectors =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::block, "block", 0x4}});
inline constexpr RecordType kLinearBlocks{Recipient::omni_path_sa, 0x15, &kLinearBlock, kLinearSelectors};

inline constexpr std::array kMulticastBlockFields{kLid, dec("position", 4, 2), dec("block", {5, 3}, 21),
                                                  hex("port_masks", 8, 64).repeated(8, 64)};
inline constexpr Layout kMulticastBlock{"MulticastForwardingTableRecord", "", 72, kMulticastBlockFields};
inline constexpr RecordType kMulticastBlocks{Recipient::omni_path_sa, 0x17, &kMulticastBlock,
                                             ib::kMulticastBlockSelectors};

/// The manager leaves the word of the position and block in its own byte order.
inline constexpr std::array kPortGroupBlockFields{kLid, dec("position", 5, 2), dec("block", {4, 3}, 5),
                                                  hex("port_masks", 8, 64).repeated(8, 64)};
inline constexpr Layout kPortGroupBlock{"PortGroupTableRecord", "", 72, kPortGroupBlockFields};
inline constexpr RecordType kPortGroupBlocks{Recipient::omni_path_sa, 0x8b, &kPortGroupBlock, kByLid};

inline constexpr std::array kGroupRouteBlockFields{kLid, dec("block", {5, 6}, 18),
                                                   dec("port_groups", 8, 8).repeated(kLidsInBlock, 8)};
inline constexpr Layout kGroupRouteBlock{"PortGroupForwardingTableRecord", "", 72, kGroupRouteBlockFields};
inline constexpr RecordType kGroupRouteBlocks{Recipient::omni_path_sa, 0x85, &kGroupRouteBlock, kByLid};

/// The manager leaves these entries in its own byte order.
inline constexpr auto kSwitchCostFields =
    joined(std::array{kLid}, listed("costs", 4, 64, 8,
                                    std::array{dec("lid", 0, 32).sent_backwards().zero_if_unused(),
                                               dec("cost", 4, 16).sent_backwards()}));
inline constexpr Layout kSwitchCost{"SwitchCostRecord", "", 516, kSwitchCostFields};
inline constexpr RecordType kSwitchCosts{Recipient::omni_path_sa, 0xa3, &kSwitchCost, kByLid};

inline constexpr std::array kPkeyBlockFields{kLid, dec("port", 6, 8), dec("block", 4, 16),
                                             hex("pkeys", 8, 16).repeated(32, 16)};
inline constexpr Layout kPkeyBlock{"P_KeyTableRecord", "", 72, kPkeyBlockFields};
inline constexpr RecordType kPkeyBlocks{Recipient::omni_path_sa, 0x33, &kPkeyBlock, ib::kPkeySelectors};

/// What each of the 32 service levels or channels becomes.
constexpr Field mapping(std::string_view name) { return dec(name, {8, 3}, 5).repeated(32, 8); }

inline constexpr std::array kScToScFields{kLid, dec("input_port", 4, 8), dec("output_port", 5, 8),
                                          flag("secondary", 6), mapping("scs")};
inline constexpr Layout kScToSc{"SCtoSCMappingTableRecord", "", 40, kScToScFields};
inline constexpr RecordType kScToScMaps{Recipient::omni_path_sa, 0x13, &kScToSc, ib::kPortPairSelectors};

inline constexpr std::array kSlToScFields{kLid, mapping("scs")};
inline constexpr Layout kSlToSc{"SLtoSCMappingTableRecord", "", 40, kSlToScFields};
inline constexpr RecordType kSlToScMaps{Recipient::omni_path_sa, 0x80, &kSlToSc, kByLid};

inline constexpr std::array kScToSlFields{kLid, mapping("sls")};
inline constexpr Layout kScToSl{"SCtoSLMappingTableRecord", "", 40, kScToSlFields};
inline constexpr RecordType kScToSlMaps{Recipient::omni_path_sa, 0x81, &kScToSl, kByLid};

inline constexpr std::array kScToVlFields{kLid, kPortNumber, mapping("vls")};
inline constexpr Layout kScToVl{"SCtoVLMappingTableRecord", "", 40, kScToVlFields};
inline constexpr RecordType kScToVlntMaps{Recipient::omni_path_sa, 0x82, &kScToVl, kByLidAndPort};
inline constexpr RecordType kScToVltMaps{Recipient::omni_path_sa, 0x83, &kScToVl, kByLidAndPort};
inline constexpr RecordType kScToVlrMaps{Recipient::omni_path_sa, 0x84, &kScToVl, kByLidAndPort};

/// Blocks 0 to 2 are the low-priority, high-priority and preempting tables.
inline constexpr unsigned kPreemptionMatrixBlock = 3;
inline constexpr std::array kArbitrationIdFields{kLid, kPortNumber, dec("block", 5, 8)};
inline constexpr auto kArbitrationBlockFields = joined(
    kArbitrationIdFields,
    listed("entries", 8, 128, 2, std::array{dec("vl", {0, 3}, 5), dec("weight", 1, 8).zero_if_unused()}));
inline constexpr Layout kArbitrationBlock{"VLArbitrationTableRecord", "", 264, kArbitrationBlockFields};
inline constexpr auto kPreemptionMatrixFields =
    joined(kArbitrationIdFields, std::array{hex("preemption_matrix", 8, 32).repeated(32, 32)});
inline constexpr Layout kPreemptionMatrix{"VLArbitrationTableRecord", "", 264, kPreemptionMatrixFields};
inline bool is_preemption_matrix(Bytes record) {
  return View<kArbitrationBlock>::of(record)->get<"block">() >= kPreemptionMatrixBlock;
}
inline constexpr RecordType kArbitrationBlocks{.recipient = Recipient::omni_path_sa,
                                               .attribute = 0x36,
                                               .layout = &kArbitrationBlock,
                                               .selectors = ib::kArbitrationSelectors,
                                               .other_layout = &kPreemptionMatrix,
                                               .is_other = is_preemption_matrix};

inline constexpr std::array kBufferControlFields{kLid, kPortNumber, dec("overall_shared_limit", 10, 16),
                                                 dec("vl_dedicated_limits", 12, 16).repeated(32, 32),
                                                 dec("vl_shared_limits", 14, 16).repeated(32, 32)};
inline constexpr Layout kBufferControl{"BufferControlTableRecord", "", 140, kBufferControlFields};
inline constexpr RecordType kBufferControls{Recipient::omni_path_sa, 0x8c, &kBufferControl, kByLidAndPort};

inline constexpr std::array kCongestionInfoFields{kLid, hex("capability_mask", 8, 16),
                                                  dec("control_table_cap", 10, 8), dec("log_length", 11, 8)};
inline constexpr Layout kCongestionInfo{"CongestionInfoRecord", "", 12, kCongestionInfoFields};
inline constexpr RecordType kCongestionInfos{Recipient::omni_path_sa, 0x91, &kCongestionInfo, kByLid};

inline constexpr std::array kSwitchCongestionFields{kLid,
                                                    hex("control_map", 8, 32),
                                                    raw("victim_ports", 12, 32).as(ValueKind::number_set),
                                                    raw("credit_ports", 44, 32).as(ValueKind::number_set),
                                                    dec("threshold", 76, 4),
                                                    dec("packet_size", 77, 8),
                                                    dec("starvation_threshold", 78, 4),
                                                    dec("starvation_return_delay", 80, 16),
                                                    dec("marking_rate", 82, 16)};
inline constexpr Layout kSwitchCongestion{"SwitchCongestionSettingRecord", "", 84, kSwitchCongestionFields};
inline constexpr RecordType kSwitchCongestions{Recipient::omni_path_sa, 0x92, &kSwitchCongestion, kByLid};

inline constexpr std::array kPortCongestionFields{kLid,
                                                  kPortNumber,
                                                  flag("valid", 8),
                                                  flag("credit_starvation", {8, 1}),
                                                  dec("threshold", {8, 4}, 4),
                                                  dec("packet_size", 9, 8),
                                                  dec("marking_rate", 10, 16)};
inline constexpr Layout kPortCongestion{"SwitchPortCongestionSettingRecord", "", 12, kPortCongestionFields};
inline constexpr RecordType kPortCongestions{Recipient::omni_path_sa, 0x93, &kPortCongestion, kByLidAndPort};

inline constexpr auto kHostCongestionFields =
    joined(std::array{kLid, hex("control_map", 8, 32), hex("port_control", 12, 16)},
           listed("sls", 14, 32, 6,
                  std::array{dec("increase", 0, 8), dec("timer", 2, 16), dec("trigger_threshold", 4, 8),
                             dec("minimum", 5, 8)}));
inline constexpr Layout kHostCongestion{"HFICongestionSettingRecord", "", 206, kHostCongestionFields};
inline constexpr RecordType kHostCongestions{Recipient::omni_path_sa, 0x94, &kHostCongestion, kByLid};

inline constexpr std::array kCongestionBlockFields{kLid, dec("block", 4, 16), dec("index_limit", 8, 16),
                                                   dec("shifts", 10, 2).repeated(64, 16),
                                                   dec("multipliers", {10, 2}, 14).repeated(64, 16)};
inline constexpr Layout kCongestionBlock{"HFICongestionControlTableRecord", "", 138, kCongestionBlockFields};
inline constexpr RecordType kCongestionBlocks{Recipient::omni_path_sa, 0x95, &kCongestionBlock, kByLid};

}  // namespace fabscope::wire::opa
