// Between qperf's block of statistics and ours, and from the two ends' counts to a test's figures.
#pragma once

#include "bench/protocol/test_list.h"
#include "model/link_test.h"
#include "wire/qperf.h"

namespace fabscope::bench {

wire::qperf::Statistics to_statistics(const model::TestEnd& end);

/// False if the times are nonsense.
[[nodiscard]] bool read_statistics(const wire::qperf::Statistics& statistics, model::TestEnd& end);

/// Adds what the server received in each interval to what the client did.
void merge_intervals(std::vector<model::TestInterval>& into, const std::vector<model::TestInterval>& other);

/// Works out the rates and the loss from the tallies of both ends.
void add_figures(const Test& test, model::TestResult& result, Duration warm_up = {});

}  // namespace fabscope::bench
