// All that `collect` reads of a host at one time.
#pragma once

#include "model/host.h"

namespace fabscope::model {

struct HostSnapshot {
  Host host;
  /// `booted` and `boot_id` are not known of a saved tree.
  ClockReading clock;
  /// The kernel's newest lines about RDMA, PCIe and GPUs, as `dmesg --time-format iso` prints them.
  std::vector<std::string> kernel_log;
};

}  // namespace fabscope::model
