// The hosts and cables that explain the results of a mesh.
#pragma once

#include "model/finding.h"

namespace fabscope::diagnose {

/// Adds what was and was not examined to `coverage`.
std::vector<model::Finding> mesh_findings(const model::Evidence& evidence,
                                          const model::Thresholds& thresholds, model::Coverage& coverage);

}  // namespace fabscope::diagnose
