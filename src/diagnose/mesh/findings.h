// The hosts and cables that explain the results of a mesh.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

/// Adds what was and was not examined to `coverage`.
std::vector<evidence::Finding> mesh_findings(const evidence::Evidence& evidence,
                                             const evidence::Thresholds& thresholds,
                                             evidence::Coverage& coverage);

}  // namespace fabscope::diagnose
