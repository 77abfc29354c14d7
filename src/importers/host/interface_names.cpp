// ibdev2netdev, ethtool -i and ip address: which RDMA device or PCI function an interface belongs to.
#include <algorithm>
#include "base/text/parse.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_ibdev2netdev(std::string_view line) {
  return contains(line, " ==> ") && contains(line, " port ") && line.ends_with(')') &&
         !first_word(line).ends_with(':');
}

/// "mlx5_0 port 1 ==> ib0 (Up)". With -v the PCI address comes first, and more before the port.
void read_ibdev2netdev(Record& record) {
  const std::string_view line = record.lines.front().text;
  topology::Scanner scanner(line);
  const std::string address = pci_address_in(first_word(line));
  if (!address.empty()) scanner.word();
  record.add_device(scanner.word()).pci_address = address;
  Sighting& sighting = record.report.sightings.back();
  sighting.interface = first_word(line.substr(line.rfind(" ==> ") + 5));
  sighting.port = static_cast<unsigned>(
      topology::Scanner(line.substr(line.rfind(" port ") + 6)).decimal(kMaxPortNumber).value_or(0));
}

/// Only for the drivers of cards that can do RDMA, since the line alone says little.
bool starts_ethtool_driver(std::string_view line) {
  constexpr std::array<std::string_view, 9> kDrivers{
      "mlx5_core", "mlx4_en", "bnxt_en", "ice", "i40e", "qede", "cxgb4", "ionic", "mlx5_core[ib_ipoib]"};
  return line.starts_with("driver: ") && std::ranges::count(kDrivers, line.substr(8)) > 0;
}

void read_ethtool_driver(Record& record) {
  if (record.target.interface.empty()) return;
  model::HostAdapter& adapter = record.add_for_target().adapter;
  adapter.pci_address = pci_address_in(record.value_of("bus-info"));
  adapter.driver = record.value_of("driver");
}

/// "4: eth0: <BROADCAST,UP> mtu 9000"
bool starts_ip_address(std::string_view line) {
  topology::Scanner scanner(line);
  return scanner.decimal(UINT32_MAX) && scanner.take(":") && scanner.word().ends_with(':') &&
         scanner.between('<', '>') && scanner.take("mtu");
}

/// IPoIB's address ends in the port's GUID. An Ethernet card makes its GUID from its MAC address, in
/// Mellanox's way or as an EUI-64.
std::vector<Guid> guids_of_address(std::string_view address) {
  constexpr std::size_t kMacBytes = 6;
  constexpr std::size_t kIpoibBytes = 20;
  const std::vector<std::string_view> bytes = words_of(address, ":");
  std::uint64_t value = 0;
  for (const std::string_view byte : bytes) value = value << 8U | whole_number(byte, 16).value_or(0);
  if (value == 0) return {};
  if (bytes.size() == kIpoibBytes) return {{value}};
  if (bytes.size() != kMacBytes) return {};
  const std::uint64_t spread = (value >> 24U << 40U) | (value & 0xffffffU);
  return {{spread | 0x0300ULL << 24U}, {(spread | 0xfffeULL << 24U) ^ 1ULL << 57U}};
}

void read_ip_address(Record& record) {
  const std::string_view name = first_word(record.lines.front().value());
  // A VLAN or a partition has the address of the interface under it.
  if (name.empty() || contains(name, "@")) return;
  Sighting sighting{.interface = std::string(name.substr(0, name.size() - 1))};
  for (const Line& line : record.lines) {
    if (line.text.starts_with("vf ")) break;
    std::string_view before;
    for (const std::string_view word : words_of(line.text)) {
      // A bond gives its members its own address, and then the card's own comes later.
      if (before.starts_with("link/") || before == "permaddr" || before == "perm_hwaddr")
        sighting.likely_guids = guids_of_address(word);
      if (before == "parentdev") sighting.adapter.pci_address = pci_address_in(word);
      before = word;
    }
  }
  record.report.sightings.push_back(std::move(sighting));
}

}  // namespace

const Tool kIbdev2netdev{"ibdev2netdev", Scope::names, starts_ibdev2netdev, read_ibdev2netdev};
const Tool kEthtoolDriver{"ethtool -i", Scope::names, starts_ethtool_driver, read_ethtool_driver};
const Tool kIpAddress{"ip address", Scope::names, starts_ip_address, read_ip_address};

}  // namespace fabscope::importers::host_tools
