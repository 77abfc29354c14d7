// The formats of `check` that act on Slurm.
#pragma once

#include "cli/command.h"
#include "verdict/slurm/nodes.h"

namespace fabscope::cli {

class SlurmOutput {
 public:
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<> check_usage(const std::string& format, bool is_about_past) const;
  /// Such a format changes the state of nodes, so it judges a store as it is now.
  static bool acts_on_present(const std::string& format) {
    return format == "scontrol" || format == "resume";
  }
  Result<> read_nodes();
  /// `format` is drain, scontrol or resume. What is left out, and why, goes to standard error.
  void print(Console& console, const std::string& format, const model::Verdict& verdict,
             const model::Evidence& evidence, const model::Policy& policy) const;

 private:
  std::optional<std::string> sinfo_;
  verdict::SlurmNodes nodes_;
};

}  // namespace fabscope::cli
