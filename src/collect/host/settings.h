// The settings of a host's network interfaces, and what is plugged into them.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host.h"

namespace fabscope::host {

/// For each physical adapter of `host`: its driver's version, and its ports' addresses, bond mode, QoS and
/// FEC mode. `folder` is /sys/class/infiniband or a copy. Only if `is_live` is the kernel asked by netlink.
void add_settings(const SysfsFiles& files, const std::string& folder, bool is_live, model::Host& host,
                  std::vector<model::Unread>& unread);

}  // namespace fabscope::host
