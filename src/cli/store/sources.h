// What `record` and `top` sweep, and the options that choose it.
#pragma once

#include "cli/live_fabric.h"
#include "monitor/source.h"

namespace fabscope::cli {

class SourceOptions {
 public:
  void add_to(std::vector<Option>& options);
  /// Nothing is sent until its first sweep.
  [[nodiscard]] Result<std::unique_ptr<monitor::Source>> make() const;

 private:
  bool local_ = false;
  std::optional<std::string> sysfs_;
  std::vector<std::string> name_maps_;
  LiveOptions live_;
};

/// For `--interval`: from a millisecond to a day.
Result<Duration> parse_sweep_interval(std::string_view text);

/// What is kept when there is no file.
history::Retention retention_in_memory();

}  // namespace fabscope::cli
