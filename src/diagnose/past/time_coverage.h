// How much of the time that was asked about the stores have seen.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

void note_time_coverage(const evidence::Evidence& evidence, Time now, evidence::Coverage& coverage);

}  // namespace fabscope::diagnose
