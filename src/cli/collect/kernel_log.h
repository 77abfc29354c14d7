// This machine's kernel log, for `collect`.
#pragma once

#include "model/host_snapshot.h"

namespace fabscope::cli {

/// Adds the newest lines about RDMA adapters, PCIe and GPUs, or why they cannot be read.
void add_kernel_log(model::HostSnapshot& snapshot);

}  // namespace fabscope::cli
