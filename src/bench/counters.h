// The counters that move while a test runs, and what they say about it.
#pragma once

#include <map>

#include "bench/protocol/test_list.h"
#include "model/link_test.h"

namespace fabscope::bench {

/// By source.
using CounterSample = std::map<std::string, model::NamedCounters>;

/// Those of the RDMA port, or else of the network device and the protocol. They count all the traffic of the
/// host, not only the test's.
CounterSample sample_counters(const model::TestEnd& end, Transport transport);

/// Those that increased, the ones that mean trouble first.
std::vector<model::CounterChange> changes_between(const CounterSample& before, const CounterSample& after);

}  // namespace fabscope::bench
