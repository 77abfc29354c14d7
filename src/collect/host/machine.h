// What a host is, apart from its adapters: its model, kernel, NUMA nodes and GPU driver.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host_setup.h"

namespace fabscope::host {

/// `sys` is /sys or a copy. If it is named "sys", the "proc" and "etc" beside it are read too.
model::Machine read_machine(const SysfsFiles& files, const std::string& sys);

/// This machine's.
model::ClockReading read_clock();

}  // namespace fabscope::host
