// This machine, or a saved tree, for `check --local`.
#pragma once

#include "cli/live_options.h"
#include "collect/host/sysfs.h"

namespace fabscope::cli {

/// From the tree `sysfs`, or else from this machine.
model::Host read_host(const std::optional<std::string>& sysfs, const host::Scope& scope,
                      std::vector<model::Problem>& problems);

/// The options of `check` that choose a host.
class LocalHostOptions {
 public:
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<> check_usage() const;
  [[nodiscard]] bool is_chosen() const { return local_ || sysfs_; }
  [[nodiscard]] model::Host examine(const LiveOptions& live, std::vector<model::Problem>& problems) const;

 private:
  bool local_ = false;
  std::optional<std::string> sysfs_;
  std::optional<std::string> state_;
};

}  // namespace fabscope::cli
