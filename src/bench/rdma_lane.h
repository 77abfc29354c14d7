// The loops of the RDMA tests.
#pragma once

#include "bench/endpoint.h"

namespace fabscope::bench {

/// `end` is connected. The lane is ready to receive when this returns.
std::unique_ptr<Lane> rdma_lane(const Job& job, Endpoint end);

}  // namespace fabscope::bench
