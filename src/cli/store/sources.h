// What `record` and `top` sweep. Nothing is read or sent until the first sweep.
#pragma once

#include "cli/live_options.h"
#include "monitor/source.h"
#include "topology/load.h"

namespace fabscope::cli {

/// One host for each of the `sysfs` folders, or with none, this machine.
std::unique_ptr<monitor::Source> host_source(const std::vector<std::string>& sysfs,
                                             std::vector<DeviceChoice> devices);
std::unique_ptr<monitor::Source> fabric_source(LiveOptions options, topology::Contents names,
                                               bool reads_modules);

}  // namespace fabscope::cli
