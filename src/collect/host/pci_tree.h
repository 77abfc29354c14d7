// The PCIe tree in /sys/bus/pci/devices.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/pci_tree.h"

namespace fabscope::host {

/// The GPUs, the network cards and the bridges above them. Virtual functions are left out, unless they are
/// among `wanted`. `sys` is /sys or a copy.
model::PciTree read_pci_tree(const SysfsFiles& files, const std::string& sys,
                             const std::vector<std::string>& wanted = {});

}  // namespace fabscope::host
