// A sweep says how much a counter increased, but not when within its span. What only a sweep across an end of
// the range shows may have happened outside it.
#pragma once

#include "model/stretch.h"
#include "rules/symptom.h"

namespace fabscope::rules {

/// If the stretch is of such sweeps alone, says so in `symptom`, which is then at most likely.
void doubt_if_straddling(Symptom& symptom, const model::History& history, model::Stretch stretch);

/// The same for a dated finding that was not judged by stretches.
void doubt_if_straddling(Symptom& symptom);

}  // namespace fabscope::rules
