// Which GPU goes with which adapter.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/pci_tree.h"

namespace fabscope::gpu {

/// Absent unless the tree has both PCI addresses.
std::optional<model::PciPath> path_between(const model::PciTree& tree, const std::string& adapter,
                                           const std::string& gpu);

/// For each adapter, the index of its nearest GPU. Adapters that have the choice of equally near ones take
/// different ones. Both are given by PCI address, and there must be a GPU.
std::vector<std::size_t> nearest_gpus(const model::PciTree& tree, std::span<const std::string> adapters,
                                      std::span<const std::string> gpus);

}  // namespace fabscope::gpu
