// One switch for each host, where rails, second ports and storage networks give it several.
#pragma once

#include <span>

#include "model/fabric.h"

namespace fabscope::topology {

struct LeafChoice {
  std::map<model::NodeIndex, std::vector<std::string>> hosts;  ///< by switch
  std::vector<std::string> remarks;
};

/// Whether Slurm, and a shell, take it as one name.
bool is_plain_name(std::string_view name);

/// Leaves with nearly the same hosts are the rails of one group, which one of them stands for. A host goes to
/// the group that gives it the most bandwidth, and then to the smallest. `tiers` is by node.
LeafChoice choose_leaves(const model::Fabric& fabric, std::span<const unsigned> tiers,
                         std::span<const std::string> adapters);

}  // namespace fabscope::topology
