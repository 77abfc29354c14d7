#include "model/pci_tree.h"

#include <algorithm>

namespace fabscope::model {

std::optional<PciFunction::Type> pci_type_of(unsigned vendor, unsigned pci_class) {
  constexpr unsigned kNetwork = 0x02;
  constexpr unsigned kDisplay = 0x03;
  constexpr unsigned kPciBridge = 0x0604;
  constexpr unsigned kAccelerator = 0x1200;
  if (pci_class == kPciBridge) return PciFunction::Type::bridge;
  if (pci_class >> 8U == kNetwork) return PciFunction::Type::network;
  if ((vendor == kNvidia || vendor == kAmd) && (pci_class >> 8U == kDisplay || pci_class == kAccelerator))
    return PciFunction::Type::gpu;
  return std::nullopt;
}

const PciFunction* PciTree::find(std::string_view address) const {
  const auto found = std::ranges::lower_bound(functions, address, {}, &PciFunction::address);
  return found != functions.end() && found->address == address ? &*found : nullptr;
}

std::vector<const PciFunction*> PciTree::bridges_above(const PciFunction& function) const {
  // It also ends the walk through a damaged tree that goes round.
  constexpr std::size_t kMaxDepth = 32;
  std::vector<const PciFunction*> above;
  for (const PciFunction* bridge = find(function.parent); bridge != nullptr && above.size() < kMaxDepth;
       bridge = find(bridge->parent))
    above.push_back(bridge);
  return above;
}

PciPath PciTree::path(const PciFunction& one, const PciFunction& other) const {
  std::vector<const PciFunction*> bridges = bridges_above(one);
  std::vector<const PciFunction*> others = bridges_above(other);
  // A root port has one link, so two functions below the same one meet in a switch.
  if (bridges.empty() || others.empty() || bridges.back() != others.back()) {
    const bool are_apart = one.numa_node && other.numa_node && one.numa_node != other.numa_node;
    return {are_apart ? PciDistance::other_numa_node : PciDistance::same_numa_node};
  }
  while (!bridges.empty() && !others.empty() && bridges.back() == others.back()) {
    bridges.pop_back();
    others.pop_back();
  }
  bridges.insert(bridges.end(), others.rbegin(), others.rend());
  return {PciDistance::same_switch, std::move(bridges)};
}

std::vector<const PciFunction*> PciTree::gpus() const {
  std::vector<const PciFunction*> all;
  for (const PciFunction& function : functions) {
    if (function.type == PciFunction::Type::gpu) all.push_back(&function);
  }
  return all;
}

}  // namespace fabscope::model
