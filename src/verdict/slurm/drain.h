// The hosts to take out of service.
#pragma once

#include "model/finding.h"
#include "verdict/slurm/nodes.h"

namespace fabscope::verdict {

/// An older reading neither drains a host nor resumes one.
inline constexpr Duration kMaxAgeOfEvidence = 1h;

struct DrainList {
  /// By the name that Slurm uses, which is safe as a word of a shell command: the worst finding, which
  /// belongs to the verdict.
  std::map<std::string, const model::Finding*> hosts;
  /// A sentence for each fault that drains nobody, though it involves hosts.
  std::vector<std::string> remarks;
};

/// `nodes` is empty unless Slurm's own list was given. A node that has someone else's reason is left out.
DrainList hosts_to_drain(const model::Verdict& verdict, const model::Evidence& evidence,
                         const model::Policy& policy, const SlurmNodes& nodes = {});

/// Whether the fault has ended, and not merely paused.
bool is_over(const model::Finding& finding);

}  // namespace fabscope::verdict
