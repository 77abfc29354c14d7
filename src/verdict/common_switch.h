// Faults of several links that share a switch, whichever sources show them.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Adds a symptom for each switch on which many hosts' ports are down and none is known to be up, and for
/// each with errors on many of its cables.
void suspect_common_switches(Symptoms& symptoms, const Context& context);

}  // namespace fabscope::verdict
