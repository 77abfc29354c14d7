// One difference is one finding, on however many ports and hosts.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Gives a `Trait::joint_id` to the findings of hosts that are to be reported as one. They stay apart until
/// then, since each host is acknowledged, drained and resumed by itself.
void mark_alike_findings(std::vector<Symptom>& findings);

/// For a report: one finding in the place of all that share a joint id.
void join_alike_findings(model::Verdict& verdict);

}  // namespace fabscope::verdict
