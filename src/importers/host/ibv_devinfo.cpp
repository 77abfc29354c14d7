// ibv_devinfo, with or without -v: one record for each adapter.
#include <algorithm>
#include "base/text/parse.h"
#include "collect/host/attributes.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_ibv_devinfo(std::string_view line) {
  return line.starts_with("hca_id:") && words_of(line).size() == 2;
}

/// The 5 of "LINK_UP (5)". The words before it have changed between versions.
std::uint64_t enumeration_in(std::string_view value) {
  topology::Scanner scanner(value.substr(std::min(value.rfind('('), value.size())));
  return scanner.take("(") ? scanner.decimal(UINT32_MAX).value_or(0) : 0;
}

std::string speed_of_code(std::uint64_t code) {
  constexpr std::array kByBit{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"};
  for (std::size_t bit = 0; bit < kByBit.size(); ++bit) {
    if (code == 1ULL << bit) return kByBit.at(bit);
  }
  return {};
}

std::string physical_state_of_code(std::uint64_t code) {
  constexpr std::array kNames{
      "",        "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery",
      "Phy Test"};
  return code < kNames.size() ? kNames.at(code) : "";
}

/// "GID[  3]: ::ffff:10.0.0.1, RoCE v2"
void add_gid(const Line& line, model::HostPort& port) {
  constexpr std::uint64_t kMaxIndex = 4096;
  topology::Scanner scanner(line.key());
  const auto index = scanner.take("GID[") ? scanner.decimal(kMaxIndex) : std::nullopt;
  const std::string_view value = line.value();
  const std::size_t comma = std::min(value.find(", "), value.size());
  const auto address = host::gid_in_use(std::string(value.substr(0, comma)));
  if (!index || !address) return;
  std::vector<model::GidEntry>& gids = port.gids ? *port.gids : port.gids.emplace();
  if (gids.size() < kMaxIndex)
    gids.push_back({static_cast<unsigned>(*index), *address,
                    std::string(value.substr(std::min(comma + 2, value.size())))});
}

void read_devinfo_port(Record& record, const Line& line, model::HostPort& port) {
  const std::string_view key = line.key();
  const std::string_view value = line.value();
  if (key == "state") {
    port.state = port_state(value);
    if (port.state.empty()) record.reject(line, "a port's state");
  }
  if (key == "active_mtu" && whole_number(first_word(value)))
    port.rdma_mtu = static_cast<unsigned>(record.number_in(line, UINT16_MAX).value_or(0));
  if (key == "sm_lid") port.manager_lid = record.lid_in(line);
  if (key == "port_lid") port.lid = record.lid_in(line);
  if (key == "link_layer" && value == "Ethernet") port.link_layer = model::LinkLayer::ethernet;
  if (key == "active_width") port.rate.lanes = model::LinkRate::parse(first_word(value)).lanes;
  if (key == "active_speed") port.rate.speed = speed_of_code(enumeration_in(value));
  if (key == "phys_state") port.physical_state = physical_state_of_code(enumeration_in(value));
  if (key.starts_with("GID[")) add_gid(line, port);
  port.bits_per_second = port.rate.bits_per_second();
}

void read_ibv_devinfo(Record& record) {
  model::HostAdapter& adapter = record.add_device(record.lines.front().value());
  record.end_before_second("transport");
  const std::string_view last_key = record.find("max_mr_size") != nullptr ? "active_speed" : "link_layer";
  std::uint64_t stated = 1;
  std::uint64_t whole = 0;
  for (const Line& line : record.lines) {
    const std::string_view key = line.key();
    if (key == "fw_ver") adapter.firmware = line.value();
    if (key == "board_id") adapter.board = line.value();
    if (key == "node_guid") adapter.guid = record.guid_in(line);
    if (key == "sys_image_guid") adapter.system_guid = record.guid_in(line);
    if (key == "phys_port_cnt" && record.target.port == 0)
      stated = record.number_in(line, kMaxPortNumber).value_or(1);
    if (key == "port")
      adapter.ports.push_back(
          {.number = static_cast<unsigned>(record.number_in(line, kMaxPortNumber).value_or(1))});
    if (key == "state" && adapter.ports.empty()) adapter.ports.push_back({.number = 1});
    if (adapter.ports.empty()) continue;
    read_devinfo_port(record, line, adapter.ports.back());
    if (key == last_key && !adapter.ports.back().state.empty()) ++whole;
  }
  // Mellanox's chips are called as sysfs and ibstat call them.
  const std::string_view vendor = record.value_of("vendor_id");
  if (const std::string_view part = record.value_of("vendor_part_id"); !part.empty() && part != "0")
    adapter.model = vendor == "0x02c9" || vendor == "0x15b3" ? fmt::format("MT{}", part)
                                                             : fmt::format("{}:{}", vendor, part);
  if (whole >= stated) return;
  adapter.has_unknown_ports = adapter.ports.empty();
  record.note_cut(fmt::format("a part of a port of {:.64}", adapter.name));
}

}  // namespace

const Tool kIbvDevinfo{"ibv_devinfo", Scope::devices, starts_ibv_devinfo, read_ibv_devinfo};

}  // namespace fabscope::importers::host_tools
