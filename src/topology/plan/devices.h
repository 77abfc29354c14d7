// Which devices a cabling plan names, and which of them are switches.
#pragma once

#include <functional>
#include <set>

#include "topology/plan/cells.h"

namespace fabscope::topology {

/// A plan seldom says what a device is. What other evidence knows counts first, then what the plan's names
/// and headings suggest, and for the rest the shape of the cabling decides.
class PlanDevices {
 public:
  struct Device {
    std::string name;  ///< as it is first spelled
    DeviceRole role = DeviceRole::unknown;
    DeviceRole stated_role = DeviceRole::unknown;
    std::vector<std::uint32_t> neighbours;  ///< sorted, each once
    std::set<std::string> ports;
    /// The letters and marks in the names of its ports: "swp" for swp7, and nothing for a number.
    std::set<std::string> port_styles;
    unsigned cables = 0;
    unsigned highest_port = 0;
    bool has_adapter_port = false;
    bool has_port_like_its_peers = false;  ///< both ends of a cable are named as adapters, such as eth1
    bool is_in_host_column = false;
  };

  PlanDevices(const std::vector<PlannedCable>& plan,
              const std::function<DeviceRole(const std::string&)>& known_role);

  /// Of a name in the plan. Letter case does not count, nor does a domain that only some rows give.
  [[nodiscard]] std::uint32_t index_of(const std::string& name) const;
  [[nodiscard]] const Device& operator[](const std::string& name) const { return devices_[index_of(name)]; }

 private:
  void list_devices(const std::vector<PlannedCable>& plan);
  void add_cable(const PlannedCable& cable);
  void find_switches_by_shape();
  void settle_the_rest();
  /// Two hosts are seldom cabled to each other.
  void make_neighbours_of_hosts_switches();

  std::vector<Device> devices_;
  std::unordered_map<std::string, std::uint32_t> by_spelling_;
};

}  // namespace fabscope::topology
