// A RoCE port's QoS, from sysfs and from its interfaces' drivers.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host.h"

namespace fabscope::host {

/// `folder` is /sys/class/infiniband or a copy. Only if `is_live` are the drivers asked. It may block.
model::Qos read_qos(const SysfsFiles& files, const std::string& folder, bool is_live,
                    const model::HostAdapter& adapter, const model::HostPort& port,
                    std::vector<model::Unread>& unread);

}  // namespace fabscope::host
