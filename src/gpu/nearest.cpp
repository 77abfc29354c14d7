#include "gpu/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fabscope::gpu {
namespace {

std::vector<std::size_t> equally_nearest(const model::PciTree& tree, const std::string& adapter,
                                         std::span<const std::string> gpus) {
  std::vector<std::pair<model::PciDistance, std::size_t>> distances;
  for (const std::string& gpu : gpus) {
    const auto path = path_between(tree, adapter, gpu);
    distances.emplace_back(path ? path->distance : model::PciDistance::other_numa_node,
                           path ? path->bridges.size() : SIZE_MAX);
  }
  const auto least = std::ranges::min(distances);
  std::vector<std::size_t> nearest;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (distances[gpu] == least) nearest.push_back(gpu);
  }
  return nearest;
}

}  // namespace

std::optional<model::PciPath> path_between(const model::PciTree& tree, const std::string& adapter,
                                           const std::string& gpu) {
  const model::PciFunction* one = tree.find(adapter);
  const model::PciFunction* other = tree.find(gpu);
  if (one == nullptr || other == nullptr) return std::nullopt;
  return tree.path(*one, *other);
}

std::vector<std::size_t> nearest_gpus(const model::PciTree& tree, std::span<const std::string> adapters,
                                      std::span<const std::string> gpus) {
  std::vector<std::vector<std::size_t>> choices;
  for (const std::string& adapter : adapters) choices.push_back(equally_nearest(tree, adapter, gpus));
  // Those with the least choice go first, so that no other takes their GPU needlessly.
  std::vector<std::size_t> order(adapters.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t adapter) { return std::pair(choices[adapter].size(), adapter); });
  std::vector<std::size_t> uses(gpus.size());
  std::vector<std::size_t> chosen(adapters.size());
  for (const std::size_t adapter : order) {
    chosen[adapter] = std::ranges::min(choices[adapter], {}, [&](std::size_t gpu) { return uses[gpu]; });
    ++uses[chosen[adapter]];
  }
  return chosen;
}

}  // namespace fabscope::gpu
