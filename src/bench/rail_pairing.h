// Which of the client's RDMA ports goes with which of the server's.
#pragma once

#include "base/ids.h"
#include "bench/protocol/messages.h"

namespace fabscope::bench {

struct Rail {
  DeviceChoice client, server;
};

/// Pairs the client's `wanted` ports, or all that are in use if there are none. Ports pair by name. Where the
/// hosts name them differently and have as many active ones, they pair in order. A port that is active at one
/// end only is still a rail, so that its test fails and says why.
Result<std::vector<Rail>> pair_rails(std::span<const DeviceChoice> wanted, std::span<const ListedPort> client,
                                     std::span<const ListedPort> server);

}  // namespace fabscope::bench
