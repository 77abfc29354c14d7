// This machine's management ports, through libibumad.
#pragma once

#include <memory>
#include <vector>

#include "collect/mgmt/transport.h"

namespace fabscope::mgmt {

struct LocalPort {
  enum class Link : std::uint8_t { infiniband, omni_path, ethernet };

  /// "mlx5_0:1"
  [[nodiscard]] std::string name() const { return DeviceChoice{device, number}.text(); }

  std::string device;
  unsigned number = 0;
  Link link = Link::infiniband;
  bool has_link = false;   ///< the cable is up, which is all that directed routes need
  bool is_active = false;  ///< a subnet manager has set it up
  bool takes_smps = true;
  /// For a port of several planes, which sends subnet management packets through another device.
  std::optional<DeviceChoice> first_plane;
  Guid guid;
  std::uint64_t subnet_prefix = 0;
  Lid lid;
  Lid manager_lid;
  std::uint8_t manager_service_level = 0;
  std::vector<std::uint16_t> pkeys;
  /// As its host sees it. In a virtual machine nothing shows this.
  bool is_virtual_function = false;
};

std::vector<LocalPort> local_ports();

/// The port that `choice` names, or of those that it allows the first active one, else the first with a
/// link. An error says why there is none, and what can be done instead.
Result<LocalPort> choose_port(const std::vector<LocalPort>& ports, const DeviceChoice& choice);

/// Those through which to look for subnets if the user names none, active ones first. A virtual function is
/// on the subnet of its physical one and may not manage it, so it is among them only if there is nothing
/// else.
std::vector<LocalPort> ports_with_subnets(std::vector<LocalPort> ports);

/// Replies of many segments arrive joined. The transport must have nothing in flight when it is destroyed.
Result<std::unique_ptr<Transport>> open_umad(const LocalPort& port);

}  // namespace fabscope::mgmt
