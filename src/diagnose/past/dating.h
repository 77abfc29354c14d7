// Since when, which way it is going, and what changed just before.
#pragma once

#include "diagnose/past/past.h"

namespace fabscope::diagnose {

/// Adds to each finding what the stores know of its culprits.
void date_findings(std::span<evidence::Finding> findings, const Past& past);

void note_histories(const Past& past, Time now, evidence::Coverage& coverage);

}  // namespace fabscope::diagnose
