#include "compat/fastfabric/printers.h"
#include "wire/opa/table_records.h"

namespace fabscope::fastfabric {
namespace {

namespace opa = wire::opa;

/// Calls `visit` with the index and value of each element of an array that is not `unused`.
template <typename Visit>
void each_used(const Row& row, std::string_view array, std::uint64_t unused, Visit visit) {
  const wire::Field& field = row.layout[array];
  for (unsigned index = 0; index < field.count; ++index) {
    const std::uint64_t value = read_number(field, row.layout.order, row.bytes, index);
    if (value != unused) visit(index, value);
  }
}

/// Prints `pattern` for each bit of `mask`, with `first` plus the bit's number.
void print_bits(FieldPrinter& printer, const Row& row, std::uint64_t mask, unsigned first,
                const char* pattern) {
  for (; mask != 0; mask &= mask - 1)
    printer.print_at(row, first + static_cast<unsigned>(std::countr_zero(mask)), pattern);
}

void print_port_set(FieldPrinter& printer, const Row& row, std::string_view name) {
  const Bytes mask = read_bytes(row.layout[name], row.bytes);
  for (unsigned byte = 0; byte < mask.size(); ++byte)
    print_bits(printer, row, mask[mask.size() - 1 - byte], byte * 8, "{#} ");
}

void print_map(FieldPrinter& printer, const Row& row, std::string_view from, std::string_view to,
               const char* pattern) {
  printer.write(from);
  printer.write(
      ": 00 01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31\n");
  printer.write(to);
  printer.repeat(row, 0, 32, pattern);
  printer.write("\n");
}

}  // namespace

void print_switch(FieldPrinter& printer, const Row& row) {
  if (row("lid") != 0) printer.print(row, "LID: 0x{lid:08x}\n");
  if ((row("routing_modes_enabled") & 1) != 0) printer.print(row, "LinearFDBCap: {linear_fdb_cap:5} ");
  printer.print(
      row,
      "LinearFDBTop: 0x{linear_fdb_top:08x} MCFDBCap: {multicast_fdb_cap:5} MCFDBTop: "
      "0x{multicast_fdb_top:08x}\n"
      "Capability: 0x{capabilities:02x}: {enhanced_port_zero|enhanced} PartEnfCap: "
      "{partition_enforcement_cap:5}"
      " PortStateChange: {port_state_change} SwitchLifeTime: {life_time}\n"
      "PortGroupFDBCap: {port_group_fdb_cap:5} PortGroupCap: {port_group_cap:3} PortGroupTop: "
      "{port_group_top:3}\n"
      "IPAddrIPV6:  {ipv6_address:i}\n"
      "IPAddrIPV4: {ipv4_address:i}\n"
      "CollectiveCap: {collective_cap:5} CollectiveTop: {collective_top:5} CollectiveMask: {collective_mask}"
      " MulticastMask: {multicast_mask}\n"
      "RoutingMode: Supported: {routing_modes_supported|routing} Enabled: {routing_modes_enabled|routing}\n"
      "AdaptiveRouting: Enable: {adaptive_routing.enabled} Pause: {adaptive_routing.paused}"
      " Alg: {adaptive_routing.algorithm} Freq: {adaptive_routing.frequency}"
      " LostRoutesOnly: {adaptive_routing.lost_routes_only} Thresh: {adaptive_routing.threshold}\n"
      "CapabilityMask: IsAddrRangeConfigSupported: {address_range_supported}"
      " IsAdaptiveRoutingSupported: {adaptive_routing_supported}\n"
      "CapabilityMask: IsExtendedSCSCSupported: {extended_sc_to_sc_supported}\n"
      "MulticastMask: 0x{multicast_mask:x}    CollectiveMask: 0x{collective_mask:x}\n");
}

void print_linear_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x} BlockNum: {block:6}\n");
  const std::uint64_t first = row("block") * opa::kLidsInBlock;
  each_used(row, "ports", opa::kNoRoute, [&](unsigned index, std::uint64_t port) {
    printer.print(row, "  LID 0x{$:08x} -> Port {$:5}\n", {first + index, port});
  });
}

void print_multicast_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x} Position: {position} BlockNum: {block:7}\n");
  const std::uint64_t first = opa::kFirstMulticastLid + (row("block") * 8);
  each_used(row, "port_masks", 0, [&](unsigned index, std::uint64_t mask) {
    printer.print(row, " LID 0x{$:08x} -> PortMask 0x{$:016x}\n", {first + index, mask});
  });
}

void print_port_group_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID {lid|signed} Block {block}:\n");
  each_used(row, "port_masks", 0, [&](unsigned index, std::uint64_t mask) {
    printer.print(row, "  PG: 0x{$:04x}   Egress:", {(row("block") * 8) + index});
    print_bits(printer, row, mask, 1, "{#}, ");
    printer.write("\n");
  });
}

void print_group_route_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "Switch LID: 0x{lid:08x} BlockNum: {block:6}\n");
  const std::uint64_t first = row("block") * opa::kLidsInBlock;
  each_used(row, "port_groups", opa::kNoRoute, [&](unsigned index, std::uint64_t group) {
    printer.print(row, "      LID 0x{$:08x} -> PortGroup {$:3}\n", {first + index, group});
  });
}

void print_switch_cost(FieldPrinter& printer, const Row& row) {
  unsigned used = 0;
  while (used < row.layout["costs.lid"].count && row("costs.lid", used) != 0) ++used;
  printer.print(row, "Source LID: 0x{lid:08x}\n");
  printer.repeat(row, 0, used, "    LID: 0x{costs.lid:08x} -> Cost: {costs.cost}\n");
}

void print_pkey_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x} PortNum: {port:2} BlockNum: {block:2}\n");
  for (unsigned first = 0; first < 32; first += 8) {
    const std::uint64_t index = (row("block") * 32) + first;
    printer.print(row, "   {$:4}-{$:4}:", {index, index + 7});
    printer.repeat(row, first, first + 8, "  0x{pkeys:04x}");
    printer.write("\n");
  }
}

void print_sc_to_sc(FieldPrinter& printer, const Row& row) {
  printer.print(
      row, "LID: 0x{lid:08x} InputPort: {input_port:3} OutputPort: {output_port:3} {secondary|secondary}\n");
  print_map(printer, row, "SC", "SC':", "{scs:02} ");
}

void print_sl_to_sc(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x}\n");
  print_map(printer, row, "SL", "SC: ", "{scs:02} ");
}

void print_sc_to_sl(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x}\n");
  print_map(printer, row, "SC", "SL: ", "{sls:02} ");
}

void print_sc_to_vl(FieldPrinter& printer, const Row& row, std::string_view title) {
  printer.print(row, "LID: 0x{lid:08x} Port: {port:3}\n");
  print_map(printer, row, "  SC", title, "{vls:02} ");
}

void print_arbitration_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID: 0x{lid:08x} Port: {port:02}\nTable Type: {block|arbitration}\n");
  if (&row.layout == &opa::kArbitrationBlock) {
    printer.write("Indx VL Weight\n");
    each_used(row, "entries.weight", 0, [&](unsigned index, std::uint64_t /*weight*/) {
      printer.print_at(row, index, "{#:3} {entries.vl:2} {entries.weight:3}\n");
    });
    return;
  }
  printer.write("VL | Preemptable VL's\n");
  each_used(row, "preemption_matrix", 0, [&](unsigned vl, std::uint64_t preemptable) {
    printer.print_at(row, vl, "VL{#:2} : ");
    print_bits(printer, row, preemptable, 0, "VL{#:2} ");
    printer.write("\n");
  });
}

void print_buffer_control(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID {lid|signed} Port {port}:\nGlobal Shared(AU): {overall_shared_limit}\n");
  printer.repeat(row, 0, 32, "VL{#:2} : D: {vl_dedicated_limits:8}, S: {vl_shared_limits:8}\n");
}

void print_switch_congestion(FieldPrinter& printer, const Row& row) {
  printer.print(row,
                "LID {lid|signed}\n"
                "Control Map: 0x{control_map:x} ( {control_map|control_map})\n"
                "Per Port Mask Values:\n"
                "    Mask Type    |   Flagged Ports\n"
                "    Victim Mask  |   ");
  print_port_set(printer, row, "victim_ports");
  printer.write("\n    Credit Mask  |   ");
  print_port_set(printer, row, "credit_ports");
  printer.print(row,
                "\nThreshold: {threshold}\n"
                "Packet Size: {packet_size}\n"
                "CS Threshold: {starvation_threshold}\n"
                "CS ReturnDelay: {starvation_return_delay}\n"
                "Marking Rate: {marking_rate}\n");
}

void print_host_congestion(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID {lid|signed}\nCongestion Control Type: {port_control|control_basis}\nEntries:\n");
  print_bits(printer, row, row("control_map"), 0,
             "    SL: {#}\n"
             "        CCT Increase: {sls.increase}\n"
             "        CCT Timer: {sls.timer}\n"
             "        CCT Trigger Threshold: {sls.trigger_threshold}\n"
             "        CCT Min: {sls.minimum}\n");
}

void print_congestion_block(FieldPrinter& printer, const Row& row) {
  printer.print(row, "LID {lid|signed} BlockNum {block}:\nMax CCTI: {index_limit}\n");
  if (row("index_limit") == 0) return;
  printer.write("CCT Entries:\n   Block 0:\n");
  printer.repeat(row, 0, 64, "    Entry {#}: Shift {shifts}, Multiplier: {multipliers}\n");
}

}  // namespace fabscope::fastfabric
