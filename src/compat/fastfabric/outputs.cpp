#include "compat/fastfabric/outputs.h"

#include "compat/fastfabric/printers.h"
#include "wire/opa/cable.h"
#include "wire/opa/sa_records.h"
#include "wire/opa/table_records.h"

namespace fabscope::fastfabric {
namespace {

namespace ib = wire::ib;
namespace opa = wire::opa;

constexpr auto kNever = Output::Rule::never;
constexpr auto kBetweenLids = Output::Rule::between_lids;
constexpr std::string_view kOfNodes = "tlsngd";
constexpr std::string_view kOfVfs = "kimSLd";

void print_sc_to_vlt(FieldPrinter& printer, const Row& row) { print_sc_to_vl(printer, row, " VLT: "); }
void print_sc_to_vlnt(FieldPrinter& printer, const Row& row) { print_sc_to_vl(printer, row, "VLNT: "); }
void print_sc_to_vlr(FieldPrinter& printer, const Row& row) { print_sc_to_vl(printer, row, " VLR: "); }

constexpr Output kPathOutput{"path", &ib::kPaths, "lkguPGSL", print_path};
constexpr Output kServiceOutput{"service", &ib::kServices, "guS", print_service};
constexpr Output kMemberOutput{"mcmember", &ib::kMembers, "lkgumL", print_member};

constexpr auto kOutputs = std::to_array<Output>({
    {"classportinfo", &opa::kClassInfo, "", print_class},
    {"systemguid", &opa::kNodes, kOfNodes, "0x{system_guid:016x}\n", kNever},
    {"nodeguid", &opa::kNodes, kOfNodes, "0x{node_guid:016x}\n", kNever},
    {"portguid", &opa::kNodes, kOfNodes, "0x{port_guid:016x}\n", kNever},
    {"lid", &opa::kNodes, kOfNodes, "0x{lid:08x}\n", kNever},
    {"desc", &opa::kNodes, kOfNodes, "{description}\n", kNever},
    kPathOutput,
    {"node", &opa::kNodes, kOfNodes, print_node},
    {"portinfo", &opa::kPorts, "l", print_port},
    {"sminfo", &opa::kManagers, "", print_manager},
    {"swinfo", &opa::kSwitches, "l", print_switch},
    {"link", &opa::kLinks, "l",
     "LID: 0x{from_lid:08x} -> 0x{to_lid:08x} Port: {from_port:3} -> {to_port:3}\n", kNever},
    {"scsc", &opa::kScToScMaps, "l", print_sc_to_sc, kBetweenLids},
    {"slsc", &opa::kSlToScMaps, "l", print_sl_to_sc, kBetweenLids},
    {"scsl", &opa::kScToSlMaps, "l", print_sc_to_sl, kBetweenLids},
    {"scvlt", &opa::kScToVltMaps, "l", print_sc_to_vlt, kBetweenLids},
    {"scvlr", &opa::kScToVlrMaps, "l", print_sc_to_vlr, kBetweenLids},
    {"scvlnt", &opa::kScToVlntMaps, "l", print_sc_to_vlnt, kBetweenLids},
    {"vlarb", &opa::kArbitrationBlocks, "l", print_arbitration_block},
    {"pkey", &opa::kPkeyBlocks, "l", print_pkey_block},
    kServiceOutput,
    kMemberOutput,
    {"inform", &opa::kSubscriptions, "gul", print_subscription},
    {"linfdb", &opa::kLinearBlocks, "l", print_linear_block},
    {"mcfdb", &opa::kMulticastBlocks, "l", print_multicast_block},
    {"trace", &opa::kTrace, "guPGl", print_hop},
    {"vfinfo", &opa::kVirtualFabrics, kOfVfs, print_virtual_fabric},
    {"vfinfocsv", &opa::kVirtualFabrics, kOfVfs, print_virtual_fabric_in_words, kNever},
    {"vfinfocsv2", &opa::kVirtualFabrics, kOfVfs, print_virtual_fabric_in_codes, kNever},
    {"fabricinfo", &opa::kFabricSummary, "", print_summary},
    {"quarantine", &opa::kQuarantine, "", print_quarantine},
    {"conginfo", &opa::kCongestionInfos, "l",
     "LID {lid|signed}\n"
     "Congestion Info: {capability_mask|starvation}\n"
     "Control Table Capacity: {control_table_cap}\n"
     "Congestion Log Size: {log_length}\n"},
    {"swcongset", &opa::kSwitchCongestions, "l", print_switch_congestion},
    {"swportcong", &opa::kPortCongestions, "l",
     "LID {lid|signed} Port {port}:\n"
     "Valid: {valid|yes}, Control Type: {credit_starvation|control_type}, Threshold: {threshold},"
     " Packet Size: {packet_size}, Marking Rate: {marking_rate}\n"},
    {"hficongset", &opa::kHostCongestions, "l", print_host_congestion},
    {"hficongcon", &opa::kCongestionBlocks, "l", print_congestion_block},
    {"bfrctrl", &opa::kBufferControls, "l", print_buffer_control},
    {"cableinfo", &opa::kCableParts, "l", print_cables},
    {"portgroup", &opa::kPortGroupBlocks, "l", print_port_group_block},
    {"portgroupfdb", &opa::kGroupRouteBlocks, "l", print_group_route_block},
    {"dglist", &opa::kDeviceGroups, "", print_device_groups},
    {"dgmember", &opa::kGroupMembers, "lgdD",
     "Device Group: {group} LID: 0x{lid:08x} Port: {port} PortGUID: 0x{port_guid:016x}"
     " Node Description: {description}\n",
     kNever},
    {"dtree", &opa::kTreeMembers, "l", print_tree_member, kNever},
    {"swcost", &opa::kSwitchCosts, "l", print_switch_cost},
});

constexpr auto kLegacyOutputs = std::to_array<Output>({
    {"classportinfo", &ib::kClassInfo, "", print_class},
    kPathOutput,
    {"node", &ib::kNodes, kOfNodes, print_node},
    {"portinfo", &ib::kPorts, "l", print_infiniband_port},
    kServiceOutput,
    kMemberOutput,
    {"inform", &ib::kSubscriptions, "gul", print_subscription},
});

}  // namespace

std::span<const Output> outputs(bool legacy) {
  if (legacy) return kLegacyOutputs;
  return kOutputs;
}

void print_table(const Output& output, const wire::RecordTable& table, bool for_terminal,
                 const std::function<void(std::string_view)>& sink) {
  if (table.empty()) return sink("No Records Returned\n");
  FieldPrinter printer(for_terminal);
  if (const auto* print_all = std::get_if<Output::PrintTable>(&output.printer)) {
    (*print_all)(printer, table);
    return sink(printer.text());
  }
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Row row{output.type->layout_of(table[index]), table[index]};
    const bool ruled =
        index > 0 && output.rule != kNever &&
        (output.rule != kBetweenLids || row("lid") != Row{row.layout, table[index - 1]}("lid"));
    if (ruled) printer.rule();
    if (const auto* pattern = std::get_if<const char*>(&output.printer)) printer.print(row, *pattern);
    if (const auto* print = std::get_if<Output::PrintRecord>(&output.printer)) (*print)(printer, row);
    sink(printer.text());
    printer.clear();
  }
}

}  // namespace fabscope::fastfabric
