// What opasaquery calls each value.
#include <fmt/core.h>

#include <ctime>

#include "compat/fastfabric/field_printer.h"
#include "wire/sa_records.h"

namespace fabscope::fastfabric {
namespace {

using wire::Code;
using Codes = std::initializer_list<Code>;
using Number = std::uint64_t;

std::string one_of(Number value, std::string_view otherwise, std::span<const Code> codes) {
  const std::string_view name = wire::name_of(codes, value);
  return std::string(name.empty() ? otherwise : name);
}

std::string one_of(Number value, std::string_view otherwise, Codes codes) {
  return one_of(value, otherwise, std::span(codes.begin(), codes.end()));
}

/// The names of the bits that are set, run together, or `none` for zero.
std::string set_bits(Number value, std::string_view none, Codes codes) {
  std::string text(value == 0 ? none : "");
  for (const Code& code : codes) text += (value & code.value) != 0 ? code.name : "";
  return text;
}

std::string without_last_comma(std::string text) {
  if (text.ends_with(',')) text.pop_back();
  return text;
}

/// In the vendor's 32-bit arithmetic, whose rounding shows.
std::string timeout(Number code) {
  if (code < 8) return fmt::format("{:4} us", (4096U << code) / 1000);
  const std::uint32_t ticks = 1U << (code % 32);
  const bool short_time = (Number{4096} << code) < 9'999'000'000;
  const std::uint32_t milliseconds = short_time ? 4096 * (ticks / 10) / 100'000 : 4096 * (ticks / 1'000'000);
  if (milliseconds < 1000) return fmt::format("{:4} ms", milliseconds);
  if (milliseconds < 180'000) return fmt::format("{:4} s ", milliseconds / 1000);
  if (milliseconds < 10'800'000) return fmt::format("{:4} m ", milliseconds / 60'000);
  return fmt::format("{:4} h ", milliseconds / 3'600'000);
}

std::string infiniband_rate(Number code) {
  return one_of(code, "???",
                {{0, "any"},
                 {1, "1g"},
                 {2, "2.5g"},
                 {3, "10g"},
                 {4, "30g"},
                 {5, "5g"},
                 {6, "20g"},
                 {7, "40g"},
                 {8, "60g"},
                 {9, "80g"},
                 {10, "120g"},
                 {11, "14g"},
                 {12, "56g"},
                 {13, "112g"},
                 {14, "168g"},
                 {15, "25g"},
                 {16, "100g"},
                 {17, "200g"},
                 {18, "300g"}});
}

std::string infiniband_physical_state(Number code) {
  return one_of(code, "????",
                {{0, "Noop"},
                 {1, "Sleep"},
                 {2, "Polling"},
                 {3, "Disabled"},
                 {4, "Training"},
                 {5, "LinkUp"},
                 {6, "Recovery"}});
}

std::string lane_counts(Number mask) {
  std::string text = mask == 0 ? "None" : "";
  for (unsigned bit = 0; bit < 16; ++bit) {
    if (((mask >> bit) & 1) != 0) text += bit < 4 ? fmt::format("{},", bit + 1) : "?,";
  }
  return without_last_comma(text);
}

std::string lane_speeds(Number mask) {
  const Number unknown = mask & ~Number{3};
  return without_last_comma(set_bits(mask, "None", {{1, "12.5Gb,"}, {2, "25Gb,"}}) +
                            (unknown != 0 ? fmt::format("Unk(0x{:04X})", unknown) : ""));
}

std::string offline_reason(Number code) {
  return one_of(code, " ???? ",
                {{0, "None"},
                 {1, "Disconnected"},
                 {2, "No Loc Media"},
                 {3, "Not installed"},
                 {4, "Chassis Conf"},
                 {6, "No End to End"},
                 {8, "Power Policy"},
                 {9, "Speed Policy"},
                 {10, "Width Policy"},
                 {12, "Switch Mgmt"},
                 {13, "SMA disabled"},
                 {15, "Transient"}});
}

std::string link_down_reason(Number code) {
  const bool plain_error =
      code == 1 || code == 9 || code == 11 || code == 15 || code == 16 || (code >= 25 && code <= 31);
  if (plain_error) return fmt::format("Rcv Error {}", code - 1);
  return one_of(code, " ???? ",
                {{0, "None"},           {2, "Bad Pkt Len"},    {3, "Pkt Too Long"},   {4, "Pkt Too Short"},
                 {5, "Bad slid"},       {6, "Bad dlid"},       {7, "Bad L2"},         {8, "Bad SC"},
                 {10, "Bad Mid Tail"},  {12, "Preempt Error"}, {13, "Preempt VL15"},  {14, "Bad VL Marker"},
                 {17, "Bad Head Dist"}, {18, "Bad Tail Dist"}, {19, "Bad Ctrl Dist"}, {20, "Bad Cred Ack"},
                 {21, "Unsup VL Mrkr"}, {22, "Bad Preempt"},   {23, "Bad Ctrl Flit"}, {24, "Exc MC Limit"},
                 {32, "Exc Buf OVR"},   {33, "Unknown"},       {35, "Reboot"},        {36, "Neigh Unknown"},
                 {39, "FM Bounce"},     {40, "Speed Policy"},  {41, "Width Policy"},  {49, "Disconnected"},
                 {50, "No Loc Media"},  {51, "Not Installed"}, {52, "Chassis Conf"},  {54, "No End to End"},
                 {56, "Power Policy"},  {57, "Speed Policy"},  {58, "Width_Policy"},  {60, "Switch Mgmt"},
                 {61, "SMA Disabled"},  {63, "Transient"}});
}

std::string third_capabilities(Number mask) {
  if (mask == 0) return "-";
  return set_bits(mask, "", {{0x1000, "ML "}}) + one_of((mask >> 8) & 3, "", {{0, "VLARB "}, {2, "Auto "}}) +
         set_bits(mask, "",
                  {{0x80, "SN "},
                   {0x40, "aSC2VL "},
                   {0x20, "ARC "},
                   {0x10, "PT "},
                   {0x8, "SS "},
                   {0x4, "SG "},
                   {0x2, "VLM "},
                   {0x1, "VLr"}});
}

/// The vendor's lists end where its buffer does.
std::string within_a_line(const std::string& text) { return text.substr(0, 79); }

std::string error_actions(Number mask) {
  return within_a_line(set_bits(
      mask, "", {{1U << 31, "EBO"},     {1U << 23, "CE-EML"}, {1U << 22, "CE-BCF"}, {1U << 21, "CE-BP"},
                 {1U << 20, "CE-UVLM"}, {1U << 19, "CE-BCA"}, {1U << 18, "CE-BCD"}, {1U << 17, "CE-BTD"},
                 {1U << 16, "CE-BHD"},  {1U << 13, "R-BVLM"}, {1U << 12, "R-PV15"}, {1U << 11, "R-PE"},
                 {1U << 9, "R-BMT"},    {1U << 7, "R-BSC"},   {1U << 6, "R-BL2"},   {1U << 5, "R-BDLID"},
                 {1U << 4, "R-BSLID"},  {1U << 3, "R-LTS"},   {1U << 2, "R-LTL"},   {1U << 1, "R-BPL"}}));
}

std::string infiniband_capabilities(Number mask) {
  return within_a_line(set_bits(
      mask, "",
      {{1U << 25, "CR "},  {1U << 24, "LR "},  {1U << 23, "BT "},  {1U << 22, "CN "},   {1U << 21, "DN "},
       {1U << 20, "VDR "}, {1U << 19, "DM "},  {1U << 18, "RI "},  {1U << 17, "SNMP "}, {1U << 16, "CM "},
       {1U << 12, "PST "}, {1U << 11, "SIG "}, {1U << 10, "SMD "}, {1U << 9, "LED "},   {1U << 8, "PK "},
       {1U << 7, "MK "},   {1U << 6, "SL "},   {1U << 5, "APM "},  {1U << 3, "Trap "},  {1U << 2, "Not "},
       {1U << 1, "SM "}}));
}

std::string infiniband_widths(Number mask) {
  return one_of(mask, "???",
                {{0, "None"},
                 {1, "1x"},
                 {2, "4x"},
                 {3, "1-4x"},
                 {4, "8x"},
                 {5, "1,8x"},
                 {6, "4-8x"},
                 {7, "1-8x"},
                 {8, "12x"},
                 {9, "1,12x"},
                 {10, "4,12x"},
                 {11, "1,4,12x"},
                 {12, "8-12x"},
                 {13, "1,8,12x"},
                 {14, "4-12x"},
                 {15, "1-12x"},
                 {255, "all"}});
}

std::string infiniband_speeds(Number mask) {
  return one_of(
      mask, "????",
      {{0, "None"},        {1, "2.5Gb"},       {2, "5.0Gb"},         {3, "2.5-5Gb"},     {4, "10.0Gb"},
       {5, "2.5,10Gb"},    {6, "5-10Gb"},      {7, "2.5-10Gb"},      {16, "14.0Gb"},     {17, "2.5,14Gb"},
       {18, "5,14Gb"},     {19, "2.5-5,14Gb"}, {20, "10-14Gb"},      {21, "2.5,10-14G"}, {22, "5-14Gb"},
       {23, "2.5-14Gb"},   {32, "25.7Gb"},     {33, "2.5,25Gb"},     {34, "5.0,25Gb"},   {35, "2.5-5,25Gb"},
       {36, "10,25Gb"},    {37, "2.5,10,25G"}, {38, "5-10,25Gb"},    {39, "2.5-10,25G"}, {48, "14-25Gb"},
       {49, "2.5,14-25G"}, {50, "5,14-25Gb"},  {51, "2.5-5,14-25G"}, {52, "10-25Gb"},    {53, "2.5,10-25G"},
       {54, "5-25Gb"},     {55, "2.5-25Gb"},   {63, "ALL"}});
}

std::string log_time(Number seconds) {
  const auto time = static_cast<std::time_t>(seconds);
  std::tm local{};
  std::array<char, 64> text{};
  if (localtime_r(&time, &local) == nullptr) return "N/A";
  return {text.data(), std::strftime(text.data(), text.size(), "%B %d, %I:%M:%S %p", &local)};
}

std::string refusal(Number status) {
  if ((status & 0xff) == 0) {
    return one_of(status >> 8, "Unknown SA Mad Status",
                  {{1, "Insufficient SA Resources"},
                   {2, "Invalid SA Request"},
                   {3, "No SA Records"},
                   {4, "Too Many SA Records"},
                   {5, "Invalid GID in SA Request"},
                   {6, "Insufficient Components in SA Request"}});
  }
  if ((status & 3) != 0) return (status & 1) != 0 ? "Busy" : "Redirection Required";
  const Number field = (status >> 2) & 7;
  if (field == 0) return status > 0xff ? "Class Specific Status" : "Unknown Mad Status";
  return one_of(field, fmt::format("Reserved Invalid Field {}", field),
                {{1, "Unsupported Class or Version"},
                 {2, "Unsupported Method"},
                 {3, "Unsupported Method/Attribute Combination"},
                 {7, "Invalid Attribute or Attribute Modifier"}});
}

constexpr auto kWordings = std::to_array<std::pair<std::string_view, Wording>>({
    {"on", [](Number n) { return one_of(n, "On", {{0, "Off"}}); }},
    {"yes", [](Number n) { return one_of(n, "Yes", {{0, "No"}}); }},
    {"y", [](Number n) { return one_of(n, "Y", {{0, "N"}}); }},
    {"true", [](Number n) { return one_of(n, "True", {{0, "False"}}); }},
    {"signed", [](Number n) { return std::to_string(static_cast<std::int32_t>(n)); }},
    {"prefix", [](Number n) { return n == 0 ? std::string(18, '0') : fmt::format("{:#018x}", n); }},
    {"class_lid", [](Number n) { return fmt::format("{:0{}x}", n, n <= 0xbfff ? 4 : 8); }},
    {"timeout", timeout},
    {"hoq", [](Number n) { return n > 19 ? "Infinite" : timeout(n); }},
    {"time", log_time},
    {"refusal", refusal},
    {"node", [](Number n) { return one_of(n, "??", {{1, "FI"}, {2, "SW"}}); }},
    {"neighbor", [](Number n) { return one_of(n, "Unknown", {{0, "HFI"}, {1, "Switch"}}); }},
    {"manager", [](Number n) { return one_of(n, "???", {{0, "Inactive"}, {1, "Discovering"}, {2, "Standby"}, {3, "Master"}}); }},
    {"mtu", [](Number n) { return one_of(n, "0", wire::ib::kMtuBytes); }},
    {"rate", [](Number n) { return one_of(n, infiniband_rate(n), {{7, "37.5g"}, {9, "75g"}, {11, "12.5g"}, {12, "50g"}}); }},
    {"ib_rate", infiniband_rate},
    {"state", [](Number n) { return one_of(n, "????", {{0, "Noop"}, {1, "Down"}, {2, "Init"}, {3, "Armed"}, {4, "Active"}}); }},
    {"physical", [](Number n) { return one_of(n, infiniband_physical_state(n), {{9, "Offline"}, {11, "Test"}}); }},
    {"ib_physical", infiniband_physical_state},
    {"ib_default", [](Number n) { return n <= 2 ? infiniband_physical_state(n) : "????"; }},
    {"offline", offline_reason},
    {"down", link_down_reason},
    {"init", [](Number n) { return one_of(n, " ???? ", {{1, "LinkUp"}, {2, "Flapping"}, {8, "Out of policy"}, {9, "Quarantined"}, {10, "Insuffic Cap"}}); }},
    {"port_type", [](Number n) { return one_of(n, "Unknown", {{1, "Disconnected"}, {2, "Fixed"}, {3, "Variable"}, {4, "Standard"}, {5, "Silicon Photonics"}}); }},
    {"protect", [](Number n) { return one_of(n, "????", {{0, "Read-only"}, {1, "Hide"}, {2, "Secure"}}); }},
    {"widths", lane_counts},
    {"width", [](Number n) { return lane_counts(n).substr(0, 2); }},
    {"ib_widths", infiniband_widths},
    {"speeds", lane_speeds},
    {"ib_speeds", infiniband_speeds},
    {"link_mode", [](Number n) { return set_bits(n, "Noop", {{4, "STL"}}); }},
    {"crc", [](Number n) { return without_last_comma(set_bits(n, "None", {{1, "14-bit,"}, {2, "16-bit,"}, {4, "48-bit,"}, {8, "12-16/lane,"}})); }},
    {"formats", [](Number n) { return set_bits(n, "-", {{1, "8B "}, {2, "9B "}, {4, "10B "}, {8, "16B "}}); }},
    {"capabilities", [](Number n) { return set_bits(n, "-", {{1U << 22, "CN "}, {1U << 20, "VDR "}, {1U << 19, "DM "}, {1U << 16, "CM "}, {1U << 5, "APM "}, {1U << 1, "SM "}}); }},
    {"capabilities3", third_capabilities},
    {"ib_capabilities", infiniband_capabilities},
    {"actions", error_actions},
    {"sa_mask", [](Number n) { return set_bits(n, "-", {{0x1, "Trap "}, {0x2, "Notice "}, {0x4, "CapMask2 "}, {0x200, "MultiCast "}, {0x400, "MultiPath "}, {0x2000, "PortInfoMask "}, {0x8000, "PartService "}}); }},
    {"sa_mask2", [](Number n) { return set_bits(n, "-", {{0x2, "QoS "}, {0x8, "MFTTop "}, {0x40, "FullPortInfo "}, {0x80, "ExtSpeed "}, {0x1000000, "DG/DT "}, {0x2000000, "SwCost "}}); }},
    {"routing", [](Number n) { return one_of(n & 1, "Unknown", {{1, "Linear"}}); }},
    {"enhanced", [](Number n) { return set_bits(n, "", {{1, "E0 "}}); }},
    {"membership", [](Number n) { return set_bits(n, "", {{1, "Full "}, {2, "Non "}, {4, "Sendonly "}}); }},
    {"notice", [](Number n) { return one_of(n, "???", {{0, "Fatal"}, {1, "Urgent"}, {2, "Security"}, {3, "SM"}, {4, "Info"}, {0xffff, "All"}}); }},
    {"un", [](Number n) { return one_of(n, "", {{0, "Un"}}); }},
    {"colon", [](Number n) { return std::string(n != 0 ? ":" : ""); }},
    {"vf_select", [](Number n) { return set_bits(n, "", {{1, "PKEY "}, {2, "SL "}}); }},
    {"vf_options", [](Number n) { return set_bits(n, "", {{1, "Security "}, {2, "QoS "}, {4, "FlowCtrlDisable"}}); }},
    {"violations", [](Number n) {
       const std::string list = set_bits(n, "", {{0x1, ", NodeGUID/NodeType Spoofing"}, {0x4, ", NodeDesc Mismatch"}, {0x2, ", NodeGUID Mismatch"},
           {0x8, ", PortGUID Mismatch"}, {0x10, ", Undefined Link"}, {0x40, ", Small MTU Size"}, {0x20, ", Incorrect VL Count"}, {0x100, ", MaximumLID unsupportable"}});
       return list.empty() ? list : list.substr(2);
     }},
    {"control_map", [](Number n) { return set_bits(n, "", {{0x1, "Victim_Mask "}, {0x2, "Credit_Mask "}, {0x4, "Threshold/Packet_Size "}, {0x8, "CS_Threshold/CS_ReturnDelay "}, {0x10, "Marking_Rate "}}); }},
    {"starvation", [](Number n) { return one_of(n, "No CS", {{1, "CS"}}); }},
    {"control_type", [](Number n) { return one_of(n, "Congestion Control", {{1, "Credit Starvation"}}); }},
    {"control_basis", [](Number n) { return one_of(n, "QP Based", {{1, "SL Based"}}); }},
    {"arbitration", [](Number n) { return one_of(n, "Preemption Matrix", {{0, "Low Priority"}, {1, "High Priority"}, {2, "Preemption Table"}}); }},
    {"secondary", [](Number n) { return one_of(n, "", {{1, "(secondary)"}}); }},
});

}  // namespace

Wording wording(std::string_view name) {
  const auto* found = std::ranges::find(kWordings, name, &std::pair<std::string_view, Wording>::first);
  if (found == kWordings.end()) throw std::bad_optional_access();
  return found->second;
}

}  // namespace fabscope::fastfabric
