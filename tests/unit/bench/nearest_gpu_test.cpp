#include <gmock/gmock.h>

#include "gpu/nearest.h"

namespace fabscope::gpu {
namespace {

using Addresses = std::vector<std::string>;
using testing::ElementsAre;

/// Two switches below one more, and a root port of its own for each of the rest.
model::PciTree nested_switches() {
  model::PciTree tree{{{.address = "root"},
                       {.address = "top", .parent = "root"},
                       {.address = "left", .parent = "top"},
                       {.address = "right", .parent = "top"},
                       {.address = "gpu-left", .parent = "left", .numa_node = 0},
                       {.address = "gpu-right", .parent = "right", .numa_node = 0},
                       {.address = "gpu-far", .numa_node = 1},
                       {.address = "nic-left", .parent = "left", .numa_node = 0},
                       {.address = "nic-right", .parent = "right", .numa_node = 0},
                       {.address = "nic-apart", .numa_node = 0}}};
  std::ranges::sort(tree.functions, {}, &model::PciFunction::address);
  return tree;
}

const Addresses kGpus{"gpu-far", "gpu-left", "gpu-right"};

TEST(NearestGpu, IsBehindTheFewestBridgesEvenIfItIsTaken) {
  EXPECT_THAT(nearest_gpus(nested_switches(), Addresses{"nic-right", "nic-left", "nic-right"}, kGpus),
              ElementsAre(2, 1, 2));
}

TEST(NearestGpu, IsLeftToTheAdapterThatHasNoOther) {
  EXPECT_THAT(nearest_gpus(nested_switches(), Addresses{"nic-apart", "nic-left"}, kGpus), ElementsAre(2, 1));
}

TEST(NearestGpu, GoesRoundWhereSysfsShowsNothing) {
  EXPECT_THAT(nearest_gpus({}, Addresses(4), kGpus), ElementsAre(0, 1, 2, 0));
}

}  // namespace
}  // namespace fabscope::gpu
