// The options that `record` and `top` share.
#pragma once

#include "cli/live_options.h"
#include "monitor/source.h"

namespace fabscope::cli {

class SourceOptions {
 public:
  void add_to(std::vector<Option>& options);
  [[nodiscard]] Result<std::unique_ptr<monitor::Source>> make() const;

 private:
  bool local_ = false;
  bool skips_modules_ = false;
  std::vector<std::string> sysfs_;
  std::vector<std::string> name_maps_;
  LiveOptions live_;
};

/// For `--interval`: from a millisecond to a day.
Result<Duration> parse_sweep_interval(std::string_view text);

/// What is kept when there is no file.
store::RetentionChoice retention_in_memory();

}  // namespace fabscope::cli
