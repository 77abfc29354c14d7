// lspci -vv or -vvv, with or without -nn: the adapters and GPUs, and the PCIe links from each up to the root.
#include <algorithm>
#include <map>
#include "base/text/parse.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_lspci(std::string_view line) {
  const std::string_view address = first_word(line);
  const std::string_view rest = line.substr(address.size());
  return !pci_address_in(address).empty() && rest.size() > 1 && rest[1] != '(' && !rest.starts_with(" mlx") &&
         contains(rest, ": ");
}

struct PciFunction {
  /// By its class, its vendor or its driver.
  [[nodiscard]] bool is_rdma_adapter() const {
    constexpr std::array<std::string_view, 9> kDrivers{"mlx5_core", "mlx4_core", "bnxt_en", "ice",  "hfi1",
                                                       "efa",       "qede",      "cxgb4",   "ionic"};
    const std::string_view type = header->text;
    if (contains(type, "Virtual Function")) return false;
    if (contains(type, "Infiniband controller") || contains(type, " 0207: ") ||
        contains(type, "Omni-Path HFI"))
      return true;
    const bool is_network = contains(type, "Ethernet controller") || contains(type, "Network controller") ||
                            contains(type, " 0200: ");
    return is_network && (contains(type, "Mellanox") || contains(type, "15b3:") ||
                          std::ranges::count(kDrivers, driver) > 0);
  }

  /// Zero unless it is a GPU.
  [[nodiscard]] unsigned gpu_vendor() const {
    const std::string_view type = header->text;
    constexpr std::array<std::string_view, 8> kClasses{"3D controller",
                                                       "VGA compatible",
                                                       "Display controller",
                                                       "Processing accelerators",
                                                       " 0300: ",
                                                       " 0302: ",
                                                       " 0380: ",
                                                       " 1200: "};
    if (std::ranges::none_of(kClasses, [&](std::string_view name) { return contains(type, name); })) return 0;
    if (contains(type, "NVIDIA") || contains(type, "10de:")) return model::kNvidia;
    return contains(type, "[AMD/ATI]") || contains(type, "1002:") ? model::kAmd : 0;
  }

  /// "Mellanox Technologies MT2910 Family [ConnectX-7]"
  [[nodiscard]] std::string model() const {
    const std::string_view text = std::string_view(header->text).substr(header->text.find(": ") + 2);
    return std::string(text.substr(0, text.find(" (rev ")));
  }

  const Line* header = nullptr;
  model::PcieLink link;
  /// Of a bridge, spelt as the start of an address: "0000:3b".
  std::string secondary_bus;
  std::string_view driver;
  std::optional<unsigned> numa_node;
  bool has_acs_redirect = false;
  bool has_modules = false;
  bool has_capability = false;
  bool has_status = false;
};

std::string bus_of(const std::string& address) { return address.substr(0, address.rfind(':')); }

/// Of "Port #0, Speed 16GT/s (downgraded), Width x8". A speed that lspci does not know is zero.
std::pair<double, unsigned> speed_and_width(Record& record, const Line& line) {
  constexpr std::uint64_t kMaxWidth = 255;
  const auto after = [&](std::string_view word) {
    const std::size_t at = line.text.find(word);
    return at == std::string::npos ? std::string_view()
                                   : std::string_view(line.text).substr(at + word.size());
  };
  const auto width = topology::Scanner(after("Width x")).decimal(kMaxWidth);
  if (!width) record.reject(line, "a speed and a width");
  return {std::max(leading_real(after("Speed ")).value_or(0), 0.0), static_cast<unsigned>(width.value_or(0))};
}

void read_lspci_line(Record& record, const Line& line, PciFunction& function) {
  const std::string_view key = line.key();
  model::PcieLink& link = function.link;
  if (key == "LnkCap") {
    std::tie(link.max_gigatransfers, link.max_lanes) = speed_and_width(record, line);
    function.has_capability = true;
  } else if (key == "LnkSta") {
    std::tie(link.gigatransfers, link.lanes) = speed_and_width(record, line);
    function.has_status = true;
  } else if (key == "ACSCtl") {
    function.has_acs_redirect = contains(line.text, "ReqRedir+") || contains(line.text, "CmpltRedir+");
  } else if (const auto node = key == "NUMA node" ? whole_number(line.value()) : std::nullopt) {
    function.numa_node = static_cast<unsigned>(*node);
  } else if (key == "Kernel driver in use") {
    function.driver = line.value();
  } else if (key == "Kernel modules") {
    function.has_modules = true;
  } else if (const std::size_t at = line.text.find("secondary="); key == "Bus" && at != std::string::npos) {
    function.secondary_bus =
        link.address.substr(0, link.address.find(':') + 1) + line.text.substr(at + 10, 2);
  }
}

/// One listing: each address once.
class PciTree {
 public:
  [[nodiscard]] bool has(const std::string& address) const { return functions_.contains(address); }

  PciFunction& add(const std::string& address, const Line& header) {
    return functions_[address] = {.header = &header, .link = {address}};
  }

  void report_adapters(Record& record) const {
    std::map<std::string, const PciFunction*> bridge_to;
    std::map<std::string, bool> has_driver;
    for (const auto& [address, function] : functions_) {
      // A bridge leads to a higher bus, which also keeps a path from going round.
      if (function.secondary_bus > bus_of(address)) bridge_to[function.secondary_bus] = &function;
      if (!function.driver.empty()) has_driver[function.model()] = true;
    }
    for (const auto& [address, function] : functions_) {
      if (!function.is_rdma_adapter() || contains(function.driver, "vfio")) continue;
      model::HostAdapter adapter{
          .model = function.model(), .driver = std::string(function.driver), .pci_address = address};
      if (contains(function.header->text, "(rev ff)")) adapter.failure = "it does not answer on the PCI bus";
      if (function.driver.empty() && function.has_modules && has_driver.contains(adapter.model))
        adapter.failure = "it is on the PCI bus, and no driver has taken it";
      adapter.has_unknown_ports = true;
      if (function.link.lanes > 0 && function.link.max_lanes > 0) adapter.pcie = function.link;
      for (auto above = bridge_to.find(bus_of(address)); above != bridge_to.end() && adapter.pcie;
           above = bridge_to.find(bus_of(above->second->link.address)))
        adapter.bridges.push_back(above->second->link);
      record.report.sightings.push_back({std::move(adapter)});
    }
    record.report.pci = tree_of(bridge_to);
  }

 private:
  [[nodiscard]] model::PciTree tree_of(const std::map<std::string, const PciFunction*>& bridge_to) const {
    using enum model::PciFunction::Type;
    model::PciTree tree;
    // Without -v, nothing shows what lies below which bridge.
    if (bridge_to.empty()) return tree;
    for (const auto& [address, listed] : functions_) {
      model::PciFunction function{.address = address,
                                  .vendor = listed.gpu_vendor(),
                                  .driver = std::string(listed.driver),
                                  .numa_node = listed.numa_node};
      if (const auto above = bridge_to.find(bus_of(address)); above != bridge_to.end())
        function.parent = above->second->link.address;
      if (function.vendor != 0) {
        std::tie(function.type, function.lanes, function.max_lanes) =
            std::tuple(gpu, listed.link.lanes, listed.link.max_lanes);
      } else if (listed.is_rdma_adapter()) {
        function.type = network;
      } else if (listed.secondary_bus.empty()) {
        continue;
      } else if (listed.has_capability) {
        function.has_acs_redirect = listed.has_acs_redirect;
      }
      tree.functions.push_back(std::move(function));
    }
    return tree;
  }

  std::map<std::string, PciFunction> functions_;
};

bool lacks_its_end(const PciFunction& function, const Record& record) {
  return function.has_capability &&
         (!function.has_status || (function.is_rdma_adapter() && function.driver.empty() &&
                                   !function.has_modules && record.find("DevCap") != nullptr));
}

/// Whether the last line of a file, which has no line end, cannot be the last of a listing.
bool is_cut_at(const Line& line, const PciFunction& function) {
  // The kernel drives every bridge that has a link, and lspci names the driver last.
  if (function.has_capability && !function.secondary_bus.empty() && function.driver.empty()) return true;
  // What lies behind a bridge with a link would follow.
  if (function.secondary_bus > bus_of(function.link.address) && function.link.lanes > 0) return true;
  if (&line == function.header) return false;
  const auto is_open = [&](char open, char close) {
    return std::ranges::count(line.text, open) > std::ranges::count(line.text, close);
  };
  const auto is_flag = [](std::string_view word) { return word.ends_with('+') || word.ends_with('-'); };
  const std::vector<std::string_view> words = words_of(line.text);
  if (words.empty() || is_flag(words.back())) return false;
  const bool ends_in_half_a_flag = words.size() > 1 && is_flag(words[words.size() - 2]) &&
                                   words.back().find_first_of("0123456789=") == std::string_view::npos;
  return ends_in_half_a_flag || words.size() == 1 || line.text.ends_with(':') || line.text.ends_with(',') ||
         is_open('[', ']') || is_open('(', ')') || (line.text.starts_with("Kernel") && line.value().empty());
}

void read_lspci(Record& record) {
  PciTree tree;
  PciFunction* function = nullptr;
  for (const Line& line : record.lines) {
    if (function != nullptr && !starts_lspci(line.text)) {
      read_lspci_line(record, line, *function);
      continue;
    }
    const std::string address = pci_address_in(first_word(line.text));
    if (tree.has(address)) {
      record.reading.reject(
          line.number, "a second listing of lspci begins, and nothing says of which host; it is left out");
      break;
    }
    function = &tree.add(address, line);
  }
  if (function != nullptr &&
      (lacks_its_end(*function, record) ||
       (record.lines.back().is_unterminated && is_cut_at(record.lines.back(), *function))))
    record.note_cut("the end of " + function->link.address);
  tree.report_adapters(record);
  if (record.report.sightings.empty() && !record.report.is_in_sosreport)
    record.reading.note("lspci lists no RDMA adapter other than virtual functions", false);
}

}  // namespace

const Tool kLspci{"lspci", Scope::detail, starts_lspci, read_lspci, true};

}  // namespace fabscope::importers::host_tools
