// One finding for each cause, whichever sources show it.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// A symptom that another explains, by its type, place and time, becomes that one's evidence. The rest become
/// findings.
std::vector<Symptom> correlate(Symptoms symptoms, const Context& context);

}  // namespace fabscope::verdict
