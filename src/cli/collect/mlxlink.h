// What NVIDIA's mlxlink, or mstflint's mstlink, adds to a snapshot.
#pragma once

#include "model/host_snapshot.h"

namespace fabscope::cli {

/// Adds the physical layer, cable, FEC mode and best rate of each physical mlx5 port, or why they cannot be
/// read.
void add_mlxlink(model::HostSnapshot& snapshot);

}  // namespace fabscope::cli
