// What the evidence allowed to be checked, and what it did not.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

evidence::Coverage coverage_of(const evidence::Evidence& evidence);

}  // namespace fabscope::diagnose
