// RDMA adapters as sysfs describes them. Nothing is sent, and an odd file costs only its own value.
#pragma once

#include <string>
#include <vector>

#include "collect/host/sysfs_files.h"
#include "model/host.h"
#include "model/problem.h"

namespace fabscope::host {

/// How much to read. Most attributes of a real adapter cost a firmware command each.
struct Scope {
  enum class Depth : std::uint8_t {
    /// What a verdict needs of the physical adapters. Virtual functions are only listed.
    adapters,
    /// Also the transport's counters of the virtual functions that are up, unless there are very many.
    transport,
    everything,
  };

  Depth depth = Depth::everything;
  /// Empty for all. One that is not there is a problem.
  std::vector<DeviceChoice> devices;
  /// Also the PCIe tree, the machine and the settings of its interfaces, which a store does not keep.
  bool with_setup = false;
};

/// This machine. An adapter whose driver does not answer in four seconds has no ports, and is a problem.
model::Host read_this_machine(std::vector<model::Problem>& problems, const Scope& scope = {});

/// A copy of /sys, of /sys/class or of /sys/class/infiniband.
model::Host read_saved_tree(const std::string& folder, std::vector<model::Problem>& problems,
                            const Scope& scope = {}, const SysfsFiles& files = mounted_files());

/// One port of this machine: counters/, hw_counters/, and the pause and error counters of its interface.
/// Empty if there is no such port.
model::NamedCounters read_port_counters(const std::string& device, unsigned port);

}  // namespace fabscope::host
