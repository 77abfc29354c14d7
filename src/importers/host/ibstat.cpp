// ibstat: one record for each adapter.
#include <algorithm>
#include "base/text/parse.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

bool is_ibpanic(std::string_view line) {
  return line.starts_with("ibpanic:") && contains(line, "stat of IB device '");
}

bool starts_ibstat(std::string_view line) {
  const bool is_header =
      line.starts_with("CA '") || line.starts_with("CA: '") || line.starts_with("iWARP RNIC '");
  return (is_header && line.ends_with('\'') && !single_quoted(line).empty()) || is_ibpanic(line);
}

/// ibstat gives only the product of width and speed. Some products can be taken apart, or nearly: 10 Gb/s
/// is a link that has fallen back, whether to 4xSDR or to 1xQDR.
model::LinkRate infiniband_rate(double gigabits) {
  for (const char* text : {"1xSDR", "4xSDR", "1xFDR", "4xDDR", "1xEDR", "4xFDR", "4xNDR", "4xXDR"}) {
    model::LinkRate rate = model::LinkRate::parse(text);
    if (rate.bits_per_second() == model::LinkRate::of_whole_link(gigabits).bits_per_second()) return rate;
  }
  return model::LinkRate::of_whole_link(gigabits);
}

void read_ibstat_port(Record& record, const Line& line, model::HostPort& port) {
  const std::string_view key = line.key();
  if (key == "State") {
    port.state = port_state(line.value());
    if (port.state.empty()) record.reject(line, "a port's state");
  } else if (key == "Physical state") {
    port.physical_state = line.value();
  } else if (key == "Rate") {
    const double gigabits = leading_real(line.value()).value_or(-1);
    if (gigabits < 0) return record.reject(line, "a number");
    port.rate = infiniband_rate(gigabits);
    port.bits_per_second = port.rate.bits_per_second();
  } else if (key == "Base lid") {
    port.lid = record.lid_in(line);
  } else if (key == "SM lid") {
    port.manager_lid = record.lid_in(line);
  } else if (key == "Link layer") {
    if (line.value() == "Ethernet") port.link_layer = model::LinkLayer::ethernet;
    if (!port.is_ethernet() && line.value() != "InfiniBand" && line.value() != "IB" &&
        line.value() != "Unknown")
      record.reject(line, "InfiniBand or Ethernet");
  }
}

void read_ibstat(Record& record) {
  const std::string_view header = record.lines.front().text;
  model::HostAdapter& adapter = record.add_device(single_quoted(header));
  if (is_ibpanic(header)) {
    const std::string_view cause = header.substr(header.rfind(':') + 1);
    adapter.failure = fmt::format("ibstat failed on it and stopped there:{:.80}", cause);
    record.report.is_partial = true;
    return;
  }
  record.end_before_second("CA type");
  std::uint64_t stated = 1;
  std::uint64_t whole = 0;
  for (const Line& line : record.lines) {
    const std::string_view key = line.key();
    if (key == "CA type") adapter.model = line.value();
    if (key == "Firmware version") adapter.firmware = line.value();
    if (key == "Node GUID") adapter.guid = record.guid_in(line);
    if (key == "System image GUID") adapter.system_guid = record.guid_in(line);
    if (key == "Number of ports") stated = record.number_in(line, kMaxPortNumber).value_or(1);
    topology::Scanner scanner(key);
    if (const auto number = scanner.take("Port") ? scanner.decimal(kMaxPortNumber) : std::nullopt)
      adapter.ports.push_back({.number = static_cast<unsigned>(*number)});
    // What grep has left may lack the port's own line.
    if (key == "State" && adapter.ports.empty()) adapter.ports.push_back({.number = 1});
    if (adapter.ports.empty()) continue;
    read_ibstat_port(record, line, adapter.ports.back());
    if (key == "Link layer" && !adapter.ports.back().state.empty()) ++whole;
  }
  for (model::HostPort& port : adapter.ports) {
    if (port.is_ethernet()) port.rate = {.stated_bits_per_second = port.bits_per_second.value_or(0)};
  }
  if (whole >= stated) return;
  adapter.has_unknown_ports = adapter.ports.empty();
  record.note_cut(fmt::format("the state or the link layer of a port of {:.64}", adapter.name));
}

}  // namespace

const Tool kIbstat{"ibstat", Scope::devices, starts_ibstat, read_ibstat};

}  // namespace fabscope::importers::host_tools
