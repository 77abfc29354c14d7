// RDMA adapters as sysfs describes them. Nothing is sent, and an odd file costs only its own value.
#pragma once

#include <string>
#include <vector>

#include "evidence/host.h"
#include "evidence/problem.h"

namespace fabscope::host {

/// This machine. An adapter whose driver does not answer in four seconds is left out, and is a problem.
evidence::Host read_this_machine(std::vector<evidence::Problem>& problems);

/// A copy of /sys, of /sys/class or of /sys/class/infiniband.
evidence::Host read_saved_tree(const std::string& folder, std::vector<evidence::Problem>& problems);

/// One port of this machine: counters/, hw_counters/, and the pause and error counters of its interface.
/// Empty if there is no such port.
evidence::NamedCounters read_port_counters(const std::string& device, unsigned port);

}  // namespace fabscope::host
