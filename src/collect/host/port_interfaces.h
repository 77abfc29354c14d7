// Which network interfaces belong to a port that has been read.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host.h"

namespace fabscope::host {

/// Those of a RoCE port that have a cable: the members of its bond, or else its own.
std::vector<std::string> cabled_interfaces(const model::HostPort& port);

/// Those, IPoIB's, and all that are stacked on them. `adapter` is the adapter's folder, and `net_class` is
/// /sys/class/net.
std::vector<std::string> all_interfaces(const SysfsFiles& files, const model::HostPort& port,
                                        const std::string& adapter, const std::string& net_class);

}  // namespace fabscope::host
