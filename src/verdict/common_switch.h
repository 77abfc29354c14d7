// Hosts that each report a port down, where a topology or a plan shows that they share a switch.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Adds a symptom for each switch on which several hosts' ports are down, and none is known to be up.
void suspect_common_switches(Symptoms& symptoms, const Context& context);

}  // namespace fabscope::verdict
