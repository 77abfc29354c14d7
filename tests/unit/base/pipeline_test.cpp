#include "base/os/pipeline.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace fabscope::test {
namespace {

TEST(Pipeline, DeliversEachBatchOnceAndInOrder) {
  for (const std::size_t count :
       {std::size_t{1}, kBatchesBeforeThreads, kBatchesBeforeThreads + 1, std::size_t{5000}}) {
    std::size_t next = 0;
    std::vector<std::size_t> seen;
    run_pipeline<std::size_t>(
        [&](std::size_t& batch) {
          batch = next++;
          return next < count;
        },
        [&](std::size_t batch) { seen.push_back(batch); });
    std::vector<std::size_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(seen, expected);
  }
}

TEST(Pipeline, PassesOnWhatEitherStageThrows) {
  for (const bool in_first_stage : {true, false}) {
    int produced = 0;
    const auto produce = [&](int& batch) {
      batch = ++produced;
      if (in_first_stage && batch == 100) throw std::bad_alloc();
      return true;
    };
    const auto consume = [](int batch) {
      if (batch == 100) throw std::bad_alloc();
    };
    EXPECT_THROW(run_pipeline<int>(produce, consume), std::bad_alloc);
  }
}

}  // namespace
}  // namespace fabscope::test
