#include "compat/fastfabric/printers.h"
#include "wire/opa/port_record.h"

namespace fabscope::fastfabric {
namespace {

void print_port_state(FieldPrinter& printer, const Row& row) {
  constexpr std::uint64_t kDown = 1;
  constexpr std::uint64_t kInitializing = 2;
  const std::uint64_t own_reason = row("link_down_reason");
  const std::uint64_t reason = own_reason != 0 ? own_reason : row("neighbor_link_down_reason");
  printer.print(row,
                "PortLID:       0x{lid:08x}        PortNum:   0x{port:02x} ({port:2})\n"
                "Subnet:   {subnet_prefix|prefix}\n"
                "LocalPort:     {local_port:<3}               PortState:        {state|state}");
  if (row("state") == kInitializing && row("init_reason") != 0) printer.print(row, " ({init_reason|init})");
  if (row("state") == kDown && reason != 0) printer.print(row, " ({$|down})", {reason});
  printer.print(row,
                "\nPhysicalState: {physical_state|physical:<14}\n"
                "OfflineDisabledReason: {offline_reason|offline:<14}\n"
                "IsSMConfigurationStarted: {sm_configuration_started|true:<5}  NeighborNormal: "
                "{neighbor_normal|true}\n");
  printer.print(
      row, row("base_lid") == UINT32_MAX ? "BaseLID:       DontCare  " : "BaseLID:       0x{base_lid:08x}");
}

void print_port_link(FieldPrinter& printer, const Row& row) {
  printer.print(
      row,
      "        SMLID:            0x{sm_lid:08x}\n"
      "LMC:           {lmc:<2}                SMSL:             {sm_sl:<2}\n"
      "PortType: {port_type|port_type:<22} LimtRsp/Subnet:   {response_time_ns|timeout},"
      "{subnet_timeout_ns|timeout}\n"
      "BundleNextPort:{bundle_next_port:<3}               BundleLane:       {bundle_lane:<3}\n"
      "M_KEY:    0x{m_key:016x}     Lease:   {m_key_lease_seconds:5} s  Protect: {m_key_protect|protect}\n"
      "LinkWidth      Act: {width_active|widths:<8}     En: {width_enabled|widths:<13} Sup: "
      "{width_supported|widths:<13}\n"
      "LinkWidthDnGrd ActTx: {downgrade_tx_active|width:<2} Rx: {downgrade_rx_active|width:<2}"
      "  En: {downgrade_enabled|widths:<13} Sup: {downgrade_supported|widths:<13}\n"
      "LinkSpeed      Act: {speed_active|speeds:<8}     En: {speed_enabled|speeds:<13} Sup: "
      "{speed_supported|speeds:<13}\n"
      "PortLinkMode   Act: {link_mode_active|link_mode:<8}     En: {link_mode_enabled|link_mode:<13}"
      " Sup: {link_mode_supported|link_mode:<13}\n"
      "PortLTPCRCMode Act: {crc_mode_active|crc:<8}     En: {crc_mode_enabled|crc:<13} Sup: "
      "{crc_mode_supported|crc:<13}\n"
      "NeighborMode   MgmtAllowed: {neighbor_management_allowed|yes:3}"
      "  FWAuthBypass: {neighbor_authentication_bypass|on:3} NeighborNodeType: {neighbor_type|neighbor}\n"
      "NeighborNodeGuid:   0x{neighbor_guid:016x}   NeighborPortNum:   {neighbor_port:<3}\n"
      "PortPacketFormats   Sup: {packet_formats_supported|formats}  En: {packet_formats_enabled|formats}\n"
      "Capability:    0x{capability_mask:08x}: {capability_mask|capabilities}\n"
      "Capability3:   0x{capability_mask3:04x}: {capability_mask3|capabilities3}\n"
      "SM_TrapQP: 0x{sm_trap_qp:x}  SA_QP: 0x{sa_qp:x}\n"
      "IPAddr IPV6/IPAddr IPv4:  {ipv6_address:i}/{ipv4_address:i}\n"
      "VLs Active:    {operational_vls}+1\n");
}

void print_port_scheduling(FieldPrinter& printer, const Row& row) {
  constexpr std::uint64_t kSchedulingMode = 0x300;
  constexpr std::uint64_t kHasMaxLid = 0x1000;
  const std::uint64_t capabilities = row("capability_mask3");
  if ((capabilities & kSchedulingMode) == 0) {
    printer.print(row,
                  "VL: PreemptCap {vl_preempt_cap}   Cap {vl_cap}+1   HighLimit 0x{vl_high_limit:04x}"
                  "   PreemptLimit 0x{vl_preempting_limit:04x}\n"
                  "VLFlowControlDisabledMask: 0x{flow_control_disabled_mask:08x}"
                  "   ArbHighCap: {vl_arbitration_high_cap}  ArbLowCap: {vl_arbitration_low_cap}\n");
  } else {
    printer.print(row, "VL: Cap {vl_cap}+1\nVLFlowControlDisabledMask: 0x{flow_control_disabled_mask:08x}\n");
  }
  printer.print(
      row,
      "MulticastMask: 0x{multicast_mask:x}    CollectiveMask: 0x{collective_mask:x}\n"
      "P_Key Enforcement: In: {partition_enforcement_inbound|on:3} Out: "
      "{partition_enforcement_outbound|on:3}\n"
      "P_Keys        P_Key_8B:  0x{pkey_8b:04x}   P_Key_10B: 0x{pkey_10b:04x}\n"
      "MulticastPKeyTrapSuppressionEnabled: {multicast_pkey_trap_suppression:2}"
      "   ClientReregister {client_reregister:2}\n"
      "PortMode ActiveOptimize: {active_optimize|on:3} PassThru: {pass_through|on:3}"
      " VLMarker: {vl_marker|on:3} 16BTrapQuery: {trap_query_16b|on:3}\n"
      "FlitCtrlInterleave Distance Max: {interleave_distance_supported:2}  Enabled: "
      "{interleave_distance_enabled:2}\n"
      "  MaxNestLevelTxEnabled: {max_nest_level_tx}  MaxNestLevelRxSupported: {max_nest_level_rx}\n"
      "FlitCtrlPreemption MinInitial: {preemption_min_initial_bytes} MinTail: {preemption_min_tail_bytes}"
      " LargePktLim: 0x{large_packet_limit:02x}\n"
      "  SmallPktLimit: 0x{small_packet_limit:02x} MaxSmallPktLimit 0x{max_small_packet_limit:02x}"
      " PreemptionLimit: 0x{preemption_limit:02x}\n");
  if ((capabilities & kHasMaxLid) != 0) printer.print(row, "MaxLID: {max_lid}\n");
  printer.print(row,
                "PortErrorActions: 0x{error_actions:x}: {error_actions|actions}\n"
                "BufferUnits:VL15Init 0x{vl15_init:04x} VL15CreditRate 0x{vl15_credit_rate:02x}"
                " CreditAck 0x{credit_ack_unit:x} BufferAlloc 0x{buffer_allocation_unit:x}\n"
                "MTU  Supported: (0x{mtu_cap_bytes:x}) {mtu_cap_bytes|mtu} bytes\n"
                "MTU  Active By VL:\n");
}

void print_port_lanes(FieldPrinter& printer, const Row& row) {
  for (unsigned first = 0; first < 32; first += 8) {
    printer.repeat(row, first, first + 7, "{#:02}:{vl_mtu_bytes|mtu:5} ");
    printer.print_at(row, first + 7, "{#:02}:{vl_mtu_bytes|mtu:5}\n");
  }
  printer.write("StallCnt/VL: ");
  printer.repeat(row, 0, 32, "{vl_stall_counts:2x}");
  for (unsigned first = 0; first < 32; first += 8) {
    printer.print_at(row, first, "\nHOQLife VL[{#:02},{$:02}]:", {first + 7});
    printer.repeat(row, first, first + 8, " 0x{vl_hoq_lives:02x}");
  }
  printer.print(
      row,
      "\nReplayDepth Buffer 0x{$:02x}; Wire 0x{$:02x}\n"
      "DiagCode: 0x{diag_code:04x}    LedEnabled: {led_enabled|on:<3}\n"
      "LinkDownReason: {link_down_reason|down}    NeighborLinkDownReason: {neighbor_link_down_reason|down}\n"
      "OverallBufferSpace: 0x{overall_buffer_space:04x}\n"
      "Violations    M_Key: {m_key_violations:<5}     P_Key: {p_key_violations:<5}    Q_Key: "
      "{q_key_violations:<5}\n",
      {(row("replay_buffer_depth_high") << 8) | row("replay_buffer_depth_low"),
       (row("replay_wire_depth_high") << 8) | row("replay_wire_depth_low")});
}

/// In the vendor's order, which for a full ring starts after the oldest entry and so ends with it.
void print_link_down_log(FieldPrinter& printer, const Row& row) {
  constexpr unsigned kSize = wire::opa::kLinkDownLogSize;
  const auto port = *wire::View<wire::opa::kPort>::of(row.bytes);
  const auto time = [&](unsigned entry) { return port.at<"link_down_log.time">(entry % kSize); };
  unsigned oldest = 0;
  for (unsigned entry = 1; entry < kSize; ++entry) oldest = time(entry) < time(oldest) ? entry : oldest;
  const unsigned first = time(oldest) == 0 ? 0 : oldest + 1;

  if (time(first) == 0) printer.write("LinkDownErrorLog: None\n");
  for (unsigned entry = first; entry < first + kSize && time(entry) != 0; ++entry) {
    printer.print_at(row, entry % kSize,
                     "LinkDownErrorLog: {link_down_log.reason:2} ({link_down_log.reason|down:20})"
                     " Time: {link_down_log.time|time} \n"
                     "NeighborLinkDownErrorLog: {link_down_log.neighbor_reason:2}"
                     " ({link_down_log.neighbor_reason|down:20}) Time: {link_down_log.time|time}\n");
  }
}

}  // namespace

void print_port(FieldPrinter& printer, const Row& row) {
  print_port_state(printer, row);
  print_port_link(printer, row);
  print_port_scheduling(printer, row);
  print_port_lanes(printer, row);
  print_link_down_log(printer, row);
}

void print_infiniband_port(FieldPrinter& printer, const Row& row) {
  constexpr std::uint64_t kHasExtendedSpeeds = 0x4000;
  constexpr std::uint64_t kQdrMeansQdr = 0x80;
  constexpr std::uint64_t kQdr = 4;
  const auto speeds = [&](std::string_view plain, std::string_view extended) {
    const std::uint64_t faster = (row("capability_mask") & kHasExtendedSpeeds) != 0 ? row(extended) : 0;
    const bool qdr_stands_for_faster = faster != 0 && (row("options") & kQdrMeansQdr) == 0;
    return ((row(plain) & ~(qdr_stands_for_faster ? kQdr : 0)) | (faster << 4)) & 0xff;
  };
  printer.print(
      row,
      "LID: 0x{lid:04x} PortNum: {port} LocalPortNum: {local_port}\n"
      "PortState: {state|state:<6}           PhysState: {physical_state|ib_physical:<8}"
      "  DownDefault: {link_down_default_state|ib_default:<5}\n"
      "LID:    0x{base_lid:04x}              LMC: {lmc}               Subnet: 0x{subnet_prefix:016x}\n"
      "SMLID:  0x{sm_lid:04x}   SMSL: {sm_sl:2}   RespTimeout: {response_time_ns|timeout}"
      "  SubnetTimeout: {subnet_timeout_ns|timeout}\n"
      "M_KEY:  0x{m_key:016x}  Lease: {m_key_lease_seconds:5} s          Protect: {m_key_protect|protect}\n"
      "MTU:       Active:   {mtu_bytes|mtu:5}  Supported:      {mtu_cap_bytes|mtu:5}  VL Stall: "
      "{vl_stall_count}\n"
      "LinkWidth: Active:    {width_active|ib_widths:4}  Supported:    {width_supported|ib_widths:7}"
      "  Enabled:    {width_enabled|ib_widths:7}\n"
      "LinkSpeed: Active: {$|ib_speeds:7}  Supported: {$|ib_speeds:10}  Enabled: {$|ib_speeds:10}\n"
      "VLs:       Active:    {operational_vls:<2}  Supported:       {vl_cap:<2}  HOQLife: {hoq_life|hoq}\n"
      "VL Arb Cap:  High:    {vl_arbitration_high_cap:4}        Low:       {vl_arbitration_low_cap:4}"
      "  HiLimit: {vl_high_limit:4}\n"
      "GUID Cap:  {guid_cap:4}\n"
      "Capability 0x{capability_mask:08x}: {capability_mask|ib_capabilities}\n"
      "Violations: M_Key: {m_key_violations:5} P_Key: {p_key_violations:5} Q_Key: {q_key_violations:5}\n"
      "ErrorLimits: Overrun: {overrun_errors:2} LocalPhys: {local_phy_errors:2}  DiagCode: "
      "0x{diag_code:04x}\n"
      "P_Key Enforcement: In: {partition_enforcement_inbound|on:3} Out: {partition_enforcement_outbound|on:3}"
      "  FilterRaw: In: {filter_raw_inbound|on:3} Out: {filter_raw_outbound|on:3}\n",
      {speeds("speed_active", "extended_speed_active"), speeds("speed_supported", "extended_speed_supported"),
       speeds("speed_enabled", "extended_speed_enabled")});
}

}  // namespace fabscope::fastfabric
