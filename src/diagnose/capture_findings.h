// From the symptoms that captures show to findings.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

std::vector<evidence::Finding> capture_findings(const evidence::Evidence& evidence);

}  // namespace fabscope::diagnose
