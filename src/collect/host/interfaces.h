// The network interfaces of a RoCE port: its own, those stacked on it, and the members of its bond.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host.h"

namespace fabscope::host {

/// `port` has its GIDs. `folder` is the adapter's, and `net_class` is /sys/class/net. Only if `is_live` are
/// the drivers asked for their counters.
void add_interfaces(const SysfsFiles& files, model::HostPort& port, const model::HostAdapter& adapter,
                    const std::string& folder, const std::string& net_class, bool is_live);

}  // namespace fabscope::host
