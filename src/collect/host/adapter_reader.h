// One folder of /sys/class/infiniband.
#pragma once

#include "collect/host/sysfs_files.h"
#include "model/host.h"

namespace fabscope::host {

struct AdapterReader {
  /// Fills in what `adapter`, which has its name and role, lacks. It may block in the driver.
  [[nodiscard]] model::HostAdapter read(model::HostAdapter adapter) const;
  [[nodiscard]] model::HostPort read_port(const model::HostAdapter& adapter, unsigned number) const;

  const SysfsFiles& files;
  std::string folder;
  std::string net_class;
  /// The folder is this machine's own, so its drivers can be asked too.
  bool is_live = false;
  /// Otherwise only what a verdict needs.
  bool reads_everything = true;
};

}  // namespace fabscope::host
