#include "collect/host/pci_tree.h"

#include <linux/pci_regs.h>

#include <algorithm>
#include <map>

#include "base/bytes.h"

namespace fabscope::host {
namespace {

using model::PciFunction;

/// A function's configuration space. The kernel shows other users than root only its first 64 bytes. Some
/// devices fail when all of it is read, so this reads only the words that it needs.
class ConfigSpace {
 public:
  ConfigSpace(const SysfsFiles& files, const std::string& device)
      : files_(files), file_(below(device, "config")) {}

  [[nodiscard]] std::optional<bool> has_acs_redirect() const {
    unsigned offset = PCI_CFG_SPACE_SIZE;
    for (int step = 0; step < kMaxCapabilities && offset >= PCI_CFG_SPACE_SIZE; ++step) {
      const auto header = word_at(offset);
      if (!header) return std::nullopt;
      if (PCI_EXT_CAP_ID(*header) == PCI_EXT_CAP_ID_ACS)
        return (word_at(offset + PCI_ACS_CAP).value_or(0) >> 16U & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
      offset = PCI_EXT_CAP_NEXT(*header);
    }
    return false;
  }

  [[nodiscard]] std::optional<unsigned> max_read_request_bytes() const {
    unsigned offset = word_at(PCI_CAPABILITY_LIST).value_or(0) & 0xfcU;
    for (int step = 0; step < kMaxCapabilities && offset != 0; ++step) {
      const std::uint32_t header = word_at(offset).value_or(0);
      const auto control =
          (header & 0xffU) == PCI_CAP_ID_EXP ? word_at(offset + PCI_EXP_DEVCTL) : std::nullopt;
      if (control) return 128U << ((*control & PCI_EXP_DEVCTL_READRQ) >> 12U);
      offset = header >> 8U & 0xfcU;
    }
    return std::nullopt;
  }

 private:
  static constexpr int kMaxCapabilities = 64;

  /// A device that does not answer reads as all ones.
  [[nodiscard]] std::optional<std::uint32_t> word_at(unsigned offset) const {
    const std::string bytes = files_.read_part(file_, offset, sizeof(std::uint32_t));
    if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
    const auto word = load<std::uint32_t>(as_bytes(bytes).data(), std::endian::little);
    return word == UINT32_MAX ? std::nullopt : std::optional(word);
  }

  const SysfsFiles& files_;
  std::string file_;
};

std::optional<bool> is_translated_by_iommu(const SysfsFiles& files, const std::string& device) {
  if (!files.is_listed(below(device, "iommu_group"))) return false;
  const std::string type = files.attribute(below(device, "iommu_group/type"));
  return type.empty() ? std::nullopt : std::optional(type.starts_with("DMA"));
}

PciFunction read_pci_function(const SysfsFiles& files, const std::string& device, PciFunction function) {
  const auto number = [&](std::string_view name) { return files.number_attribute(below(device, name)); };
  function.vendor = number("vendor").value_or(0);
  function.device = number("device").value_or(0);
  if (function.type == PciFunction::Type::bridge) {
    function.has_acs_redirect = ConfigSpace(files, device).has_acs_redirect();
    return function;
  }
  function.driver = files.link_target(below(device, "driver"));
  function.numa_node = number("numa_node");
  function.is_translated = is_translated_by_iommu(files, device);
  if (function.type == PciFunction::Type::network) {
    function.max_read_request_bytes = ConfigSpace(files, device).max_read_request_bytes();
  } else {
    function.lanes = number("current_link_width").value_or(0);
    function.max_lanes = number("max_link_width").value_or(0);
  }
  return function;
}

}  // namespace

model::PciTree read_pci_tree(const SysfsFiles& files, const std::string& sys,
                             const std::vector<std::string>& wanted) {
  std::map<std::string, PciFunction> found;
  const std::string bus = below(sys, "bus/pci/devices");
  for (const std::string& address : files.names_in(bus)) {
    const std::string device = below(bus, address);
    const bool is_wanted = std::ranges::count(wanted, address) > 0;
    const unsigned pci_class = files.number_attribute(below(device, "class")).value_or(0) >> 8U;
    // Most of a server's hundreds of functions are parts of its processors.
    if (!is_wanted && !model::pci_type_of(model::kNvidia, pci_class)) continue;
    const auto type = is_wanted ? PciFunction::Type::network
                                : model::pci_type_of(
                                      files.number_attribute(below(device, "vendor")).value_or(0), pci_class);
    if (!type || type == PciFunction::Type::bridge ||
        (!is_wanted && files.is_listed(below(device, "physfn"))))
      continue;
    const auto path = files.pci_functions_of(device);
    for (std::size_t step = 0; step < path.size() && !found.contains(path[step].first); ++step) {
      const auto& [own, folder] = path[step];
      found[own] = read_pci_function(files, folder,
                                     {.address = own,
                                      .type = step == 0 ? *type : PciFunction::Type::bridge,
                                      .parent = step + 1 < path.size() ? path[step + 1].first : ""});
    }
  }
  model::PciTree tree;
  for (auto& [address, function] : found) tree.functions.push_back(std::move(function));
  return tree;
}

}  // namespace fabscope::host
