// Runs one test against one server, which may be fabscope or stock qperf.
#pragma once

#include "base/os/interrupt.h"
#include "bench/session/session.h"

namespace fabscope::bench {

struct Target {
  std::string host;
  std::uint16_t port = wire::qperf::kPort;
  /// How long to go on trying while nothing listens there.
  Duration wait_to_connect = 0s;
  /// How long to stay in the queue of a busy server.
  Duration wait_for_turn = 5min;
};

/// Whatever goes wrong is in the result. Once `stop` is true, the test ends early with what it has.
model::TestResult run_test(const Target& target, const Plan& plan, const Watcher& watcher = {},
                           const std::function<bool()>& stop = interrupted,
                           const BeforeStart& before_start = {});

/// The RDMA ports of a server that can run several rails at once.
tl::expected<std::vector<ListedPort>, Failure> ask_for_ports(const Target& target, Duration timeout);

}  // namespace fabscope::bench
