// Since when, which way it is going, and what changed just before.
#pragma once

#include "diagnose/past/past.h"

namespace fabscope::diagnose {

/// Adds to each finding what the stores know of its culprits.
void date_findings(std::span<model::Finding> findings, const Past& past);

/// The same for a finding about that earlier state, which also gets an end.
void date_ended_finding(model::Finding& finding, const model::History& history,
                        const model::EarlierState& state);

}  // namespace fabscope::diagnose
