// One finding for each cause, whichever sources show it.
#pragma once

#include "diagnose/context.h"

namespace fabscope::diagnose {

/// A symptom that another explains, by its type, place and time, becomes that one's evidence. The rest become
/// findings.
std::vector<Symptom> correlate(Symptoms symptoms, const Context& context);

}  // namespace fabscope::diagnose
