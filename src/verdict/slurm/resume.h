// The hosts that fabscope drained, and that can go back into service.
#pragma once

#include "verdict/slurm/nodes.h"

namespace fabscope::verdict {

struct ResumeList {
  /// By the names that Slurm uses, in order.
  std::vector<std::string> hosts;
  /// Why each of the others stays drained.
  std::vector<std::string> remarks;
};

/// Only fresh evidence of the sort that drained a host can clear it: a check of the fabric does not see a
/// narrow PCIe link, nor does a watch of five seconds see a trickle of errors.
ResumeList hosts_to_resume(const model::Verdict& verdict, const model::Evidence& evidence,
                           const model::Policy& policy, const SlurmNodes& nodes);

}  // namespace fabscope::verdict
