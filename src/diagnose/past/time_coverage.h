// How much of the time that was asked about the stores have seen.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

void note_time_coverage(const evidence::Evidence& evidence, Time now, evidence::Coverage& coverage);

/// Whether the question is about the present, and the store stopped before it.
bool is_stale(const evidence::History& history, const evidence::Evidence& evidence, Time now);

}  // namespace fabscope::diagnose
