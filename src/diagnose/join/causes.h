// Which faults show as which.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

/// Whether `cause`, where the traffic passes, would show as a finding of that kind.
bool can_explain(const evidence::Finding& cause, evidence::Kind effect);

/// Whether a finding of that kind, from a host's own counters, leaves open where the fault is.
bool is_only_felt_by_host(evidence::Kind kind);

}  // namespace fabscope::diagnose
