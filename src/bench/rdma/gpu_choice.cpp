#include "bench/rdma/gpu_choice.h"

#include <cstdlib>
#include <filesystem>

#include "base/text/units.h"
#include "bench/session/abort.h"
#include "collect/host/pci_tree.h"
#include "gpu/nearest.h"
#include "verbs/device.h"

namespace fabscope::bench {
namespace {

template <typename T>
T need_gpu(Result<T> result) {
  if (!result) give_up(Failure::Kind::unsupported, kPreparingGpu, std::move(result.error().message));
  return std::move(*result);
}

/// Empty for a device that is not on PCI.
std::string pci_address_of_device(const std::string& device) {
  const std::string folder = verbs::sysfs_folder_of(device);
  return folder.empty() ? "" : host::mounted_files().pci_address_of(host::below(folder, "device"));
}

/// From the sysfs in which libibverbs found the device, under class/infiniband.
model::PciTree pci_tree_around(const std::string& device, const std::vector<std::string>& adapters) {
  const std::filesystem::path folder = verbs::sysfs_folder_of(device);
  return host::read_pci_tree(host::mounted_files(), folder.parent_path().parent_path().parent_path(),
                             adapters);
}

}  // namespace

std::vector<model::TestGpu> check_gpus(const MemoryChoice& memory) {
  std::vector<model::TestGpu> gpus = need_gpu(gpu::visible_gpus());
  if (memory.gpu.value_or(0) < gpus.size()) return gpus;
  const char* visible = secure_getenv("CUDA_VISIBLE_DEVICES");
  give_up(
      Failure::Kind::unsupported, kPreparingGpu,
      fmt::format("there is no cuda:{}; CUDA shows {}{}", memory.gpu.value_or(0), counted(gpus.size(), "GPU"),
                  visible == nullptr ? "" : fmt::format(" with CUDA_VISIBLE_DEVICES={}", visible)),
      "They count from 0. Without a number, --memory cuda takes the nearest.");
}

ChosenGpu choose_gpu(const Side& side, const std::string& device) {
  const std::vector<model::TestGpu> gpus = check_gpus(side.memory);
  std::vector<std::string> adapters(std::max<std::size_t>(side.rails.size(), 1));
  for (std::size_t rail = 0; rail < adapters.size(); ++rail)
    adapters[rail] = pci_address_of_device(rail == side.rail ? device : side.rails[rail]);
  std::vector<std::string> addresses;
  addresses.reserve(gpus.size());
  for (const model::TestGpu& each : gpus) addresses.push_back(each.pci_address);
  const model::PciTree tree = pci_tree_around(device, adapters);

  model::TestGpu chosen =
      gpus[side.memory.gpu ? *side.memory.gpu : gpu::nearest_gpus(tree, adapters, addresses)[side.rail]];
  if (const auto path = gpu::path_between(tree, adapters[side.rail], chosen.pci_address))
    chosen.distance = path->distance;
  chosen.registration = side.memory.registration;
  return {chosen, need_gpu(gpu::Context::open(chosen.index))};
}

}  // namespace fabscope::bench
