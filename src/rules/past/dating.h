// Since when, which way it is going, and what changed just before.
#pragma once

#include "rules/context.h"

namespace fabscope::rules {

/// Adds what its store knows of its culprits.
void date_finding(Symptom& symptom, const Context& context);

/// The same for a finding about that earlier state of its store, which also gets an end.
void date_ended_finding(Symptom& symptom, const model::EarlierState& state, const Context& context);

}  // namespace fabscope::rules
