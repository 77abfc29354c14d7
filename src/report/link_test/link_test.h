// The results of link tests, for people and as JSON.
#pragma once

#include <span>

#include "base/text/json_writer.h"
#include "model/link_test.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::report {

/// The kernel counts the processors' time in hundredths of a second, which says nothing of a shorter test.
inline constexpr Duration kShortestCpuSample = 100ms;

/// One test in full.
std::string test_text(const model::TestResult& result, const Style& style);

/// One test at several sizes, a row each.
std::string sweep_text(std::span<const model::TestResult> results, const Style& style);

/// One test on several rails at once: a row each, and their total.
std::string rails_text(std::span<const model::TestResult> results, const Style& style);

/// The results, in a row, of one test that ran on several rails at once.
struct RailRun {
  std::size_t first = 0, count = 0;
};

void write_test_gpu(JsonWriter& json, const model::TestGpu& gpu);
/// One element of `results`, as compact JSON.
std::string test_json(const model::TestResult& result);
void write_bench_json(std::span<const model::TestResult> results, std::span<const RailRun> rail_runs,
                      const Sink& sink);

/// "2.31 GB/s (18.5 Gb/s)"
std::string bandwidth_text(double bytes_per_second);

}  // namespace fabscope::report
