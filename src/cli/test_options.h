// The options that say how a link test is run.
#pragma once

#include "bench/protocol/plan.h"
#include "cli/command.h"

namespace fabscope::cli {

std::vector<std::string> test_names();

class TestOptions {
 public:
  void add_to(std::vector<Option>& options);

  /// One for each size. An error is bad usage.
  [[nodiscard]] Result<std::vector<bench::Plan>> plans_for(const std::string& name) const;

 private:
  void add_shape_options(std::vector<Option>& options);
  void add_path_options(std::vector<Option>& options);

  bench::Plan plan_;
  /// What both ends share.
  bench::Side side_;
  std::vector<std::uint32_t> sizes_;
  std::optional<Duration> duration_, warm_up_;
  struct End {
    DeviceChoice device;
    std::optional<std::uint32_t> gid_index, cpu;
  };
  End client_, server_;
  bool poll_ = false, events_ = false;
};

}  // namespace fabscope::cli
