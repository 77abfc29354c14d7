// The loops of the RDMA tests.
#pragma once

#include "bench/rdma/endpoint.h"

namespace fabscope::bench {

/// `end` is connected. The test stream is ready to receive when this returns.
std::unique_ptr<TestStream> rdma_stream(const Job& job, Endpoint end);

}  // namespace fabscope::bench
