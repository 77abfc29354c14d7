#include "model/test_gpu.h"

#include <fmt/core.h>

#include <array>

namespace fabscope::model {

std::string TestGpu::brief() const {
  return registration ? fmt::format("cuda:{} by {}", index, name_of(*registration))
                      : fmt::format("cuda:{}", index);
}

std::string TestGpu::text() const {
  constexpr std::array kPlaces{", on the adapter's PCIe switch", ", through the processor",
                               ", on another NUMA node"};
  return fmt::format("{} ({} at {}{})", brief(), name, pci_address,
                     distance ? kPlaces.at(static_cast<std::size_t>(*distance)) : "");
}

std::string_view name_of(GpuRegistration registration) {
  return std::array{"dmabuf", "peermem"}.at(static_cast<std::size_t>(registration));
}

std::string_view distance_name(PciDistance distance) {
  return std::array{"same-switch", "same-numa-node", "other-numa-node"}.at(
      static_cast<std::size_t>(distance));
}

}  // namespace fabscope::model
