// Chooses the GPU for one end of a test.
#pragma once

#include "bench/protocol/plan.h"
#include "gpu/context.h"

namespace fabscope::bench {

/// The step of any failure to get GPU memory.
inline constexpr std::string_view kPreparingGpu = "preparing GPU memory";

struct ChosenGpu {
  /// Its registration is the one to use, once that has been asked for or has worked.
  model::TestGpu description;
  std::shared_ptr<const gpu::Context> context;
};

// These may throw Abort.

/// Starts the driver, and refuses a GPU that is not there.
std::vector<model::TestGpu> check_gpus(const MemoryChoice& memory);

/// The one that the side names, or else the nearest to that RDMA device.
ChosenGpu choose_gpu(const Side& side, const std::string& device);

}  // namespace fabscope::bench
