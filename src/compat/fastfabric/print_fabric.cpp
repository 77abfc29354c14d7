#include <fmt/core.h>

#include "compat/fastfabric/printers.h"
#include "wire/opa/sa_records.h"

namespace fabscope::fastfabric {
namespace {

namespace opa = wire::opa;

constexpr std::uint64_t kSpoofed = 0x1;

/// One of a service's four arrays, then its bytes as letters, in the order of a little-endian machine.
void print_service_data(FieldPrinter& printer, const Row& row, std::string_view name, const char* pattern,
                        std::size_t gap) {
  const wire::Field& field = row.layout[name];
  printer.repeat(row, 0, field.count, pattern);
  std::string letters(gap, ' ');
  for (unsigned index = 0; index < field.count; ++index) {
    for (unsigned shift = 0; shift < field.width; shift += 8) {
      const auto byte = static_cast<std::uint8_t>(row(name, index) >> shift);
      letters += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    }
  }
  printer.write(letters + '\n');
}

void print_multicast_sl(FieldPrinter& printer, const Row& row, const char* pattern) {
  if (row("multicast_sl_specified") != 0) printer.print(row, pattern);
}

void print_quarantined(FieldPrinter& printer, const Row& row) {
  const std::uint64_t reasons = row("reasons");
  printer.print(
      row,
      "Connected to Port {trusted_port} of (LID: 0x{trusted_lid:x}, NodeGUID: 0x{trusted_node_guid:016x})\n"
      "    Offending Node Actual NodeGUID: 0x{node_guid:016x}\n"
      "    Violation(s): {reasons|violations}\n");
  if ((reasons & 0x4) != 0) printer.print(row, "    Expected Node Description: {expected.description}\n");
  if ((reasons & 0x2) != 0) printer.print(row, "    Expected NodeGUID: 0x{expected.node_guid:016x}\n");
  if ((reasons & 0x8) != 0) printer.print(row, "    Expected PortGUID: 0x{expected.port_guid:016x}\n");
  printer.write((reasons & kSpoofed) != 0 ? "    <SPOOFED NODE REPORTED INFORMATION (May be falsified)>\n"
                                          : "    Received node Information:\n");
  printer.print(
      row,
      "        Node Description: {claimed.description}\n"
      "        Type: {claimed.node_type|node} Ports: {claimed.port_count} PortNum: {claimed.local_port}"
      " PartitionCap: {claimed.partition_cap}\n"
      "        NodeGUID: 0x{claimed.node_guid:016x} PortGUID: 0x{claimed.port_guid:016x}\n"
      "        SystemImageGuid: 0x{claimed.system_guid:016x} BaseVersion: {claimed.base_version}"
      " SmaVersion: {claimed.class_version}\n"
      "        VendorID: 0x{claimed.vendor_id:x} DeviceId: 0x{claimed.device_id:x}"
      " Revision: 0x{claimed.revision:x}\n");
}

/// "1-2,47"
std::string port_ranges(Bytes mask) {
  constexpr unsigned kLastPort = 64;
  const auto has = [&](unsigned port) {
    return port <= kLastPort && ((mask[mask.size() - 1 - (port / 8)] >> (port % 8)) & 1) != 0;
  };
  std::string text;
  for (unsigned port = 0; port <= kLastPort; ++port) {
    if (!has(port)) continue;
    const bool starts = port == 0 || !has(port - 1);
    if (starts) text += fmt::format("{}{}", text.empty() ? "" : ",", port);
    if (!starts && !has(port + 1)) text += fmt::format("-{}", port);
  }
  return text.empty() ? "none" : text;
}

}  // namespace

void print_node(FieldPrinter& printer, const Row& row) {
  printer.print(row, &row.layout == &opa::kNode ? "LID: 0x{lid:08x}" : "LID: 0x{lid:04x}");
  printer.print(row,
                " Type: {node_type|node}  Name: {description}\n"
                "Ports: {port_count} PortNum: {local_port} PartitionCap: {partition_cap}\n"
                "NodeGuid: 0x{node_guid:016x} PortGuid: 0x{port_guid:016x}\n"
                "SystemImageGuid: 0x{system_guid:016x}\n"
                "BaseVersion: {base_version} SmaVersion: {class_version} VendorID: 0x{vendor_id:x}"
                " DeviceId: 0x{device_id:x} Revision: 0x{revision:x}\n");
}

void print_manager(FieldPrinter& printer, const Row& row) {
  if (row("lid") != 0) printer.print(row, "LID: 0x{lid:08x} ");
  printer.print(row,
                "PortGuid: 0x{port_guid:016x} State: {state|manager}\n"
                "Priority: {priority:2} Initial Priority: {initial_priority:2} Elevated Priority: "
                "{elevated_priority:2}\n"
                "SM_Key: 0x{sm_key:016x} ActCount: 0x{activity_count:08x}\n"
                "Elapsed Time: {elapsed_seconds|signed} seconds\n");
}

void print_class(FieldPrinter& printer, const Row& row) {
  const bool wide = &row.layout == &opa::kClass;
  printer.print(
      row,
      "BaseVersion: {base_version} ClassVersion: {class_version}\n"
      "RespTime: {response_time_ns|timeout} Capability: 0x{capability_mask:04x}: {capability_mask|sa_mask}\n"
      "Capability2: 0x{capability_mask2:07x}: {capability_mask2|sa_mask2}\n");
  printer.print(row,
                wide ? "Redirect: LID: 0x{redirect_lid|class_lid}" : "Redirect: LID: 0x{redirect_lid:04x}");
  printer.print(row,
                " GID: {redirect_gid}\n"
                "          QP: 0x{redirect_qp:06x} QKey: 0x{redirect_qkey:08x} PKey: 0x{redirect_pkey:04x}"
                " SL: {redirect_sl:2}\n"
                "          FlowLabel: 0x{redirect_flow_label:05x} TClass: 0x{redirect_traffic_class:02x}\n");
  printer.print(row, wide ? "Trap: LID: 0x{trap_lid|class_lid}" : "Trap: LID: 0x{trap_lid:04x}");
  printer.print(row,
                " GID: {trap_gid}\n"
                "      QP: 0x{trap_qp:06x} QKey: 0x{trap_qkey:08x} PKey: 0x{trap_pkey:04x} SL: {trap_sl:2}\n"
                "      FlowLabel: 0x{trap_flow_label:05x} HopLimit: 0x{trap_hop_limit:02x}"
                " TClass: 0x{trap_traffic_class:02x}\n");
}

void print_summary(FieldPrinter& printer, const Row& row) {
  const std::uint64_t to_adapters = row("internal_adapter_links") + row("external_adapter_links");
  const std::uint64_t between_switches = row("internal_switch_links") + row("external_switch_links");
  printer.print(row,
                "Number of HFIs: {adapters}\n"
                "Number of Switches: {switches}\n"
                "Number of Links: {$}\n"
                "Number of HFI Links: {$:<7}        (Internal: {internal_adapter_links}"
                "   External: {external_adapter_links})\n"
                "Number of ISLs: {$:<7}             (Internal: {internal_switch_links}"
                "   External: {external_switch_links})\n"
                "Number of Degraded Links: {$:<7}   (HFI Links: {degraded_adapter_links}"
                "   ISLs: {degraded_switch_links})\n"
                "Number of Omitted Links: {$:<7}    (HFI Links: {omitted_adapter_links}"
                "   ISLs: {omitted_switch_links})\n",
                {to_adapters + between_switches, to_adapters, between_switches,
                 row("degraded_adapter_links") + row("degraded_switch_links"),
                 row("omitted_adapter_links") + row("omitted_switch_links")});
}

void print_path(FieldPrinter& printer, const Row& row) {
  printer.print(row,
                "SGID: {source_gid}\n"
                "DGID: {destination_gid}\n"
                "SLID: 0x{source_lid:04x} DLID: 0x{destination_lid:04x} Reversible: {reversible|y} PKey: "
                "0x{pkey:04x}\n");
  if (row("hop_limit") > 1) {
    printer.print(row,
                  "Raw: {raw_traffic|y} FlowLabel: 0x{flow_label:05x} HopLimit: 0x{hop_limit:02x}"
                  " TClass: 0x{traffic_class:02x}\n");
  }
  printer.print(row,
                "SL: {sl:2} Mtu: {mtu_bytes|mtu:5} Rate: {bits_per_second|rate:4}"
                " PktLifeTime: {packet_life_ns|timeout} Pref: {preference}\n");
}

void print_hop(FieldPrinter& printer, const Row& row) {
  printer.print(row,
                "IDGeneration: 0x{id_generation:04x}\n"
                "NodeType: {node_type|node}\n"
                "NodeID: 0x{node_guid:016x} ChassisID: {system_guid:016x}\n"
                "EntryPortID: 0x{entry_port_guid:016x} ExitPortID: {exit_port_guid:016x}\n"
                "EntryPort: 0x{entry_port:02x} ExitPort: 0x{exit_port:02x}\n");
}

void print_service(FieldPrinter& printer, const Row& row) {
  printer.print(row, "SID: 0x{service_id:016x} GID: {gid} PKey: 0x{pkey:04x}\n");
  printer.print(row,
                row("lease_seconds") == UINT32_MAX ? "Lease: Infinite" : "Lease: {lease_seconds|signed:6} s");
  printer.print(row, "  Name: {name}\nData8: ");
  print_service_data(printer, row, "data8", " {data8:02x}", 1);
  printer.write("Data16:");
  print_service_data(printer, row, "data16", " {data16:04x}", 9);
  printer.write("Data32:");
  print_service_data(printer, row, "data32", " {data32:08x}", 13);
  printer.write("Data64:");
  print_service_data(printer, row, "data64", " {data64:016x}", 15);
}

void print_member(FieldPrinter& printer, const Row& row) {
  printer.print(row,
                "GID: {mgid}\n"
                "PortGid: {port_gid} Membership: {join_state|membership}\n"
                "MLID: 0x{$:08x} PKey: 0x{pkey:04x} Mtu: {mtu_bytes|mtu:5} Rate: {bits_per_second|ib_rate:4}"
                " PktLifeTime: {packet_life_ns|timeout}\n"
                "QKey: 0x{qkey:08x} SL: {sl:2} FlowLabel: 0x{flow_label:05x}  HopLimit: 0x{hop_limit:02x}"
                "  TClass:  0x{traffic_class:02x}\n",
                {opa::kFirstMulticastLid | (row("mlid") & 0x3fff)});
}

void print_subscription(FieldPrinter& printer, const Row& row) {
  const bool wide = &row.layout == &opa::kSubscription;
  printer.print(row, wide ? "SubLID: 0x{subscriber_lid:08x}" : "SubGID: {subscriber_gid}");
  printer.print(row, " Enum: 0x{index:04x}\n{subscribe|un}Subscribe: Type: {type|notice:8}");
  printer.print(row, row("generic") != 0
                         ? " Generic: Trap: {trap_or_device:5} QPN: 0x{qp:06x}\n"
                           "RespTime: {response_time_ns|timeout} Producer: {producer_or_vendor|node}\n"
                         : " VendorId: 0x{producer_or_vendor:04x} DeviceId: 0x{trap_or_device:04x}"
                           " QPN: 0x{qp:06x}\nRespTime: {response_time_ns|timeout}\n");
  printer.print(row, wide ? "GID: {gid}  LIDs: 0x{first_lid:08x} - 0x{last_lid:08x}\n"
                          : "GID: {gid}  LIDs: 0x{first_lid:04x} - 0x{last_lid:04x}\n");
}

void print_virtual_fabric(FieldPrinter& printer, const Row& row) {
  constexpr std::uint64_t kQos = 0x2;
  printer.print(row,
                "vFabric Index: {index}   Name: {name} \n"
                "ServiceId: 0x{service_id:016x}  MGID: {mgid}\n"
                "PKey: 0x{pkey:x}   SL: {sl}");
  print_multicast_sl(printer, row, " McastSL: {multicast_sl}");
  printer.print(row, "  Select: 0x{select:x}{select|colon} {select|vf_select}  PktLifeTimeMult: ");
  printer.print(row, row("packet_life_specified") != 0 ? "{$} \n" : "unspecified \n",
                {1U << row("packet_life_increment")});
  printer.print(row, row("mtu_specified") != 0 ? "MaxMtu: {mtu_bytes|mtu:5}  " : "MaxMtu: unlimited  ");
  printer.print(row,
                row("rate_specified") != 0 ? "MaxRate: {bits_per_second|ib_rate}" : "MaxRate: unlimited");
  printer.print(row, "   Options: 0x{options:02x}{options|colon} {options|vf_options}\nQOS: ");
  if ((row("options") & kQos) == 0) {
    printer.write("Disabled");
  } else if (row("high_priority") == 0) {
    printer.print(row, "Bandwidth: {bandwidth_percent:3}%");
  } else {
    printer.print(row, row("bandwidth_percent") != 0 ? "Bandwidth: {bandwidth_percent:3}%  Priority: high"
                                                     : "HighPriority");
  }
  printer.print(row, "  PreemptionRank: {preemption_rank}  HoQLife: {hoq_life|timeout}\n");
}

void print_virtual_fabric_in_words(FieldPrinter& printer, const Row& row) {
  printer.print(row, "{name}:{index}:0x{pkey:x}:{sl}:");
  printer.print(row, row("mtu_specified") != 0 ? "{mtu_bytes|mtu}:" : "unlimited:");
  printer.print(row, row("rate_specified") != 0 ? "{bits_per_second|ib_rate}:0x{options:x}:"
                                                : "unlimited:0x{options:x}:");
  print_multicast_sl(printer, row, "{multicast_sl}");
  printer.write("\n");
}

void print_virtual_fabric_in_codes(FieldPrinter& printer, const Row& row) {
  printer.print(row, "{name}:{index}:0x{pkey:x}:{sl}:{$}:{$}:0x{options:x}:",
                {row("mtu_specified") * row("mtu_bytes"), row("rate_specified") * row("bits_per_second")});
  print_multicast_sl(printer, row, "{multicast_sl}");
  printer.write("\n");
}

void print_tree_member(FieldPrinter& printer, const Row& row) {
  printer.print(row,
                "NodeLID: 0x{lid:08x} NodeGUID: 0x{node_guid:016x} NodeSystemImageGUID: 0x{system_guid:016x}"
                " Type: [{node_type|node}] Node Description: [{description}] NumPorts: {port_count} Active "
                "ports: {$}\n",
                {port_ranges(read_bytes(row.layout["active_ports"], row.bytes))});
}

void print_quarantine(FieldPrinter& printer, const wire::RecordTable& table) {
  for (const bool spoofed : {true, false}) {
    printer.rule();
    printer.write(spoofed ? "Nodes Quarantined Due To Spoofing:\n"
                          : "Nodes Quarantined Due To Other Violations:\n");
    printer.rule();
    bool any = false;
    for (std::size_t index = 0; index < table.size(); ++index) {
      const Row row{opa::kQuarantined, table[index]};
      if (any) printer.rule();
      if (((row("reasons") & kSpoofed) != 0) != spoofed) continue;
      print_quarantined(printer, row);
      any = true;
    }
    if (!any) printer.write("    None.\n\n");
  }
}

void print_device_groups(FieldPrinter& printer, const wire::RecordTable& table) {
  for (std::size_t index = 0; index < table.size(); ++index)
    printer.print({opa::kDeviceGroup, table[index]}, "Group {$}: {name}\n", {index + 1});
}

}  // namespace fabscope::fastfabric
