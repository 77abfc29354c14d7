// `--expect-down`, for the commands that judge a fabric.
#pragma once

#include "cli/command.h"
#include "model/policy.h"

namespace fabscope::cli {

class ExpectedDownOption {
 public:
  void add_to(std::vector<Option>& options);
  /// Reads the files afresh. After an error, `policy` is as it was.
  Result<> read_into(model::Policy& policy) const;

 private:
  std::vector<std::string> hosts_;
  std::vector<std::string> files_;
};

}  // namespace fabscope::cli
