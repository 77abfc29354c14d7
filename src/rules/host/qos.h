// What a RoCE port's QoS settings mean for its RDMA traffic.
#pragma once

#include "model/host.h"

namespace fabscope::rules {

/// Why RDMA would not go out on any of the priorities that PFC is on for.
enum class LosslessMiss : std::uint8_t {
  none,
  untagged,
  forced_class,
  nccl_class,
  /// That would, but the counters show that jobs set another in their environment.
  overridden_nccl_class,
  no_dscp
};

/// By the settings. `none` too if PFC is off.
LosslessMiss lossless_miss(const model::Host& host, const model::HostAdapter& adapter,
                           const model::HostPort& port);

/// Those that its RDMA traffic can be expected on: the one that the settings fix, else the lossless ones,
/// else all.
model::PriorityMask rdma_priorities(const model::HostPort& port);

/// It has carried no RDMA, and other ports of the host have, or are its rails. A port for TCP has an address
/// like any other.
bool leaves_rdma_to_others(const model::Host& host, const model::HostAdapter& adapter,
                           const model::HostPort& port);

/// The other two bits are ECN's, which the adapter sets by itself.
constexpr unsigned dscp_of(unsigned traffic_class) { return traffic_class / 4 % model::kDscpValues; }

}  // namespace fabscope::rules
