// Which faults show as which.
#pragma once

#include "model/finding.h"

namespace fabscope::diagnose {

/// Whether `cause`, where the traffic passes, would show as a finding of that kind.
bool can_explain(const model::Finding& cause, model::Kind effect);

/// Whether a finding of that kind, from a host's own counters, leaves open where the fault is.
bool is_only_felt_by_host(model::Kind kind);

}  // namespace fabscope::diagnose
