// From any fabric to the tree of Slurm's topology.conf.
#pragma once

#include <span>

#include "model/fabric.h"
#include "model/switch_tree.h"

namespace fabscope::topology {

/// Slurm takes two hosts that share any leaf for neighbours, and places a job only below one switch. So each
/// host gets one leaf, switches that stand side by side become one, and a root is added if there is none.
/// A host that has any of the `adapters` ("mlx5_0") is placed by those alone. All names are plain words.
model::SwitchTree switch_tree(const model::Fabric& fabric, std::span<const std::string> adapters = {});

}  // namespace fabscope::topology
