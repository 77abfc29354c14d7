// What the evidence allowed to be checked, and what it did not.
#pragma once

#include "model/finding.h"

namespace fabscope::diagnose {

model::Coverage coverage_of(const model::Evidence& evidence);

}  // namespace fabscope::diagnose
