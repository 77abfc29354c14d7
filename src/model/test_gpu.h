// The GPU whose memory a link test used.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/pci_tree.h"

namespace fabscope::model {

/// How an adapter is given GPU memory.
enum class GpuRegistration : std::uint8_t { dmabuf, peermem };

struct TestGpu {
  /// As CUDA numbers those that the process may see.
  std::uint32_t index = 0;
  std::string name;
  std::string pci_address;
  /// From the adapter. Absent if sysfs does not show both.
  std::optional<PciDistance> distance;
  /// Absent until memory has been registered.
  std::optional<GpuRegistration> registration;

  /// "cuda:3 by dmabuf"
  [[nodiscard]] std::string brief() const;
  /// "cuda:3 by dmabuf (NVIDIA H100 at 0000:5d:00.0, on the adapter's PCIe switch)"
  [[nodiscard]] std::string text() const;
};

/// As in JSON.
std::string_view name_of(GpuRegistration registration);
std::string_view distance_name(PciDistance distance);

}  // namespace fabscope::model
