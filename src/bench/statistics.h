// Between qperf's block of statistics and ours, and from the two ends' counts to a test's figures.
#pragma once

#include "bench/catalogue.h"
#include "evidence/link_test.h"
#include "wire/qperf.h"

namespace fabscope::bench {

wire::qperf::Statistics to_statistics(const evidence::TestEnd& end);

/// False if the times are nonsense.
[[nodiscard]] bool read_statistics(const wire::qperf::Statistics& statistics, evidence::TestEnd& end);

/// Adds what the server received in each interval to what the client did.
void merge_intervals(std::vector<evidence::TestInterval>& into,
                     const std::vector<evidence::TestInterval>& other);

/// Works out the rates and the loss from the tallies of both ends.
void add_figures(const Test& test, evidence::TestResult& result, Duration warm_up = {});

}  // namespace fabscope::bench
