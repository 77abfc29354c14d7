// A sweep says how much a counter rose, but not when within its span. What only a sweep across an end of the
// range shows may have happened outside it.
#pragma once

#include "diagnose/past/past.h"
#include "model/finding.h"
#include "model/stretch.h"

namespace fabscope::diagnose {

/// If the stretch is of such sweeps alone, says so in `finding`, which is then at most likely.
void doubt_if_straddling(model::Finding& finding, const model::History& history, model::Stretch stretch);

/// The same for the dated findings that were not judged by stretches.
void doubt_straddling_findings(std::span<model::Finding> findings, const Past& past);

}  // namespace fabscope::diagnose
