// An open RDMA device, its ports and their GIDs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbs/owned.h"

namespace fabscope::verbs {

/// In the library's order. Empty where the kernel has no RDMA support.
std::vector<std::string> device_names();

/// As in "/sys/class/infiniband/mlx5_0". Empty if there is no such device.
std::string sysfs_folder_of(const std::string& name);

class Device {
 public:
  /// An empty name means the first device. The error for an unknown one lists those that there are.
  static Result<Device> open(const std::string& name);
  /// For a context that librdmacm owns.
  static Result<Device> borrow(ibv_context* context);

  [[nodiscard]] ibv_context* context() const { return context_; }
  [[nodiscard]] std::string name() const { return ibv_get_device_name(context_->device); }
  [[nodiscard]] const ibv_device_attr& limits() const { return limits_; }

  /// Ports count from 1.
  [[nodiscard]] Result<ibv_port_attr> port(unsigned number) const;
  /// The entries that are in use.
  [[nodiscard]] Result<std::vector<ibv_gid_entry>> gids(unsigned port_number) const;
  /// The port's P_Key table, as far as it can be read.
  [[nodiscard]] std::vector<std::uint16_t> pkeys(unsigned port_number) const;
  /// The text of a file of the adapter's PCI function in sysfs. Empty if there is none.
  [[nodiscard]] std::string pci_attribute(std::string_view name) const;
  /// What the link can carry after its line code. Nothing for a width or speed that is not known.
  [[nodiscard]] std::optional<std::uint64_t> bits_per_second(unsigned port_number) const;

 private:
  Device() = default;

  Owned<ibv_context> owned_;
  ibv_context* context_ = nullptr;
  ibv_device_attr limits_{};
};

constexpr std::uint32_t mtu_bytes(ibv_mtu mtu) { return 128U << mtu; }
/// Nothing unless `bytes` is 256, 512, 1024, 2048 or 4096.
std::optional<ibv_mtu> mtu_code(std::uint64_t bytes);

}  // namespace fabscope::verbs
