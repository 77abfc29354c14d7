// The cable or host behind a job's time-outs, by what the other evidence shows on their way.
#pragma once

#include "rules/logs/rules.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Each time-out becomes evidence of the finding that explains it, or else a finding itself.
void explain_timeouts(std::vector<Symptom>& findings, std::vector<rules::JobTimeout> timeouts,
                      std::span<const model::JobVerdict> jobs, const Context& context);

/// Gives each job the id of its first cause, and the verdict a doubt for each failure that has none.
void conclude_jobs(model::Verdict& verdict);

}  // namespace fabscope::verdict
