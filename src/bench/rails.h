// Runs one test on several rails at once.
#pragma once

#include "bench/client.h"
#include "bench/rail_pairing.h"

namespace fabscope::bench {

/// Asks the server for its ports, and pairs them as `pair_rails` does.
tl::expected<std::vector<Rail>, Failure> find_rails(const Target& target,
                                                    std::span<const DeviceChoice> wanted, Duration timeout);

/// A result for each rail. They start together, and one that fails does not stop the others. `watcher` is
/// given their sum, by one thread at a time.
std::vector<model::TestResult> run_on_rails(const Target& target, const Plan& plan,
                                            std::span<const Rail> rails, const Watcher& watcher);

}  // namespace fabscope::bench
