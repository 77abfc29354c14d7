#include <fmt/core.h>

#include "compat/fastfabric/printers.h"
#include "wire/opa/cable.h"

namespace fabscope::fastfabric {
namespace {

using wire::opa::CablePage;

void print_cable_bytes(FieldPrinter& printer, const Row& row, unsigned first, unsigned count) {
  const Bytes page = read_bytes(row.layout["page"], row.bytes);
  printer.write("CableInfo Dump of Received Address and Data:\n");
  for (unsigned line = first; line < first + count; line += 16) {
    printer.print_at(row, wire::kCablePageAddress + line, "{#:8}:");
    for (const std::uint8_t byte : page.subspan(line, 16)) printer.print_at(row, byte, " {#:02x}");
    printer.write("\n");
  }
}

std::string power_class(const Row& row) {
  constexpr std::array kWatts{1.5, 2.0, 2.5, 3.5, 4.0, 4.5, 5.0};
  const std::uint64_t index =
      row("power_class_high") != 0 ? 3 + row("power_class_high") : row("power_class_low");
  return fmt::format("Power Class {}, {:.1f}W max", index + 1, kWatts.at(index));
}

std::string technology(const Row& row) {
  const std::uint64_t code = row("technology");
  const std::string_view name = wire::name_of(wire::kTechnologies, code);
  if (name.empty()) return "Undefined";
  if (code >= wire::kFirstCopperTechnology || code == wire::kOtherTechnology) return std::string(name);
  return fmt::format("{}, {}", row("connector") == wire::kAttachedCable ? "AOC" : "Optical transceiver",
                     name);
}

/// The vendor keeps the first of a field of spaces.
std::string_view label(const CablePage& page, std::string_view name) {
  const std::string_view text = page.text(name);
  return text.empty() ? padded_text(read_bytes(page.layout()[name], page.bytes())).substr(0, 1) : text;
}

std::string date(const Row& row) {
  const std::string_view code = as_text(read_bytes(row.layout["date_code"], row.bytes));
  const std::string text =
      fmt::format("20{}/{}/{}-{}", code.substr(0, 2), code.substr(2, 2), code.substr(4, 2), code.substr(6));
  return text.substr(0, text.find('\0'));
}

void print_cable_identity(FieldPrinter& printer, const CablePage& page, const Row& row) {
  const bool plain = &row.layout == &wire::opa::kCable;
  const std::string_view connector = wire::name_of(wire::kConnectors, row("connector"));
  printer.print(row, "QSFP Interpreted CableInfo:\n    Identifier: 0x{module:x}\n");
  if (plain) printer.print(row, "    PowerClass: {$}\n", {power_class(row)});
  if (!plain)
    printer.write(fmt::format("    CableMaxPower: {:.2f} W max\n",
                              static_cast<double>(row("max_power_quarter_watts")) / 4));
  printer.print(row, "    Connector: {$}\n", {connector.empty() ? "Unknown" : connector});
  if (plain) {
    const std::uint64_t low = row("bit_rate_low");
    printer.print(row, "    NominalBR: {$} Gb\n", {low == 0xff ? row("bit_rate_high") / 4 : low / 10});
  }
  printer.print(
      row,
      "    DeviceTech: {$}\n    VendorName: {$}\n    VendorOUI: 0x{vendor_oui:06x}\n    VendorPN: "
      "{$}\n    VendorRev: {$}\n",
      {technology(row), label(page, "vendor"), label(page, "part_number"), label(page, "revision")});
  if (plain) printer.print(row, "    CC_BASE: 0x{base_checksum:x}\n");
  printer.print(row, "    VendorSN: {$}\n    DateCode: {$}\n", {label(page, "serial_number"), date(row)});
  if (plain) printer.print(row, "    CC_EXT: 0x{extended_checksum:x}\n");
}

}  // namespace

void print_cables(FieldPrinter& printer, const wire::RecordTable& table) {
  constexpr unsigned kHalf = wire::kCablePageSize / 2;
  bool first = true;
  for (const CablePage& page : CablePage::join(table.views<wire::opa::kCablePart>())) {
    if (!std::exchange(first, false)) printer.rule();
    const Row row{page.layout(), page.bytes()};
    printer.print(row, "LID {lid|signed} Port {port}:\nPortType: {port_type|port_type}\n");
    if (page.has_half(0) && page.has_half(1)) {
      print_cable_bytes(printer, row, 0, wire::kCablePageSize);
      if (row("port_type") == wire::opa::kStandardPort) print_cable_identity(printer, page, row);
      continue;
    }
    const unsigned start = page.has_half(0) ? 0 : kHalf;
    printer.print_at(row, wire::kCablePageAddress + start,
                     "Only raw hex cable data available - Addr:{#} Len:64\n");
    print_cable_bytes(printer, row, start, kHalf);
  }
}

}  // namespace fabscope::fastfabric
