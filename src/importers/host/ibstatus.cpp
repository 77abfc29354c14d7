// ibstatus: one record for each port, in the words of sysfs.
#include "collect/host/attributes.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_ibstatus(std::string_view line) {
  return line.starts_with("Infiniband device '") && line.ends_with("status:");
}

/// An InfiniBand port's first GID ends in its GUID. That is the node's too, but on mlx4, which adds the
/// port's number.
Guid node_guid_by_gid(const Address& gid, std::string_view device, unsigned port) {
  return {gid.interface_id() - (device.starts_with("mlx4") ? port : 0)};
}

void read_ibstatus(Record& record) {
  const Line& header = record.lines.front();
  topology::Scanner scanner(std::string_view(header.text).substr(header.text.rfind('\'') + 1));
  const auto number = scanner.take("port") ? scanner.decimal(kMaxPortNumber) : std::nullopt;
  if (!number || single_quoted(header.text).empty())
    return record.reading.reject(header.number, "it names no device and port");
  model::HostAdapter& adapter = record.add_device(single_quoted(header.text));
  model::HostPort& port =
      adapter.ports.emplace_back(model::HostPort{.number = static_cast<unsigned>(*number)});
  record.end_before_second("default gid");
  for (const Line& line : record.lines) {
    const std::string_view key = line.key();
    if (key == "base lid") port.lid = record.lid_in(line);
    if (key == "sm lid") port.manager_lid = record.lid_in(line);
    if (key == "phys state") port.physical_state = host::state_name(line.value());
    if (key == "state") port.state = port_state(host::state_name(line.value()));
    if (key == "rate") std::tie(port.rate, port.bits_per_second) = host::port_rate(line.value());
    if (key == "link_layer" && line.value() == "Ethernet") port.link_layer = model::LinkLayer::ethernet;
  }
  if (port.state.empty() || record.value_of("link_layer").empty())
    record.note_cut(fmt::format("the state or the link layer of {:.64}", adapter.name));
  const auto gid = host::gid_in_use(std::string(record.value_of("default gid")));
  if (gid && !port.is_ethernet())
    record.report.sightings.back().likely_guids = {node_guid_by_gid(*gid, adapter.name, port.number)};
}

}  // namespace

const Tool kIbstatus{"ibstatus", Scope::devices, starts_ibstatus, read_ibstatus};

}  // namespace fabscope::importers::host_tools
