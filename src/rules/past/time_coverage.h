// How much of the time that was asked about the stores have seen.
#pragma once

#include "model/finding.h"

namespace fabscope::rules {

void note_time_coverage(const model::Evidence& evidence, Time now, model::Coverage& coverage);

/// Whether the question is about the present, and the store stopped before it.
bool is_stale(const model::History& history, const model::Evidence& evidence, Time now);

}  // namespace fabscope::rules
