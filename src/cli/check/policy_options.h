// `--thresholds`, `--expect` and `--ignore`, for the commands that judge.
#pragma once

#include "base/text_file.h"
#include "cli/command.h"
#include "model/policy.h"

namespace fabscope::cli {

class PolicyOptions {
 public:
  void add_to(std::vector<Option>& options);
  [[nodiscard]] Result<model::Policy> read() const;

 private:
  std::optional<std::string> ignore_;
  std::optional<std::string> thresholds_;
  std::vector<model::ExpectedPorts> expected_ports_;
};

}  // namespace fabscope::cli
