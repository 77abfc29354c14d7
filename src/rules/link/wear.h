// Links that still work, and are on their way to a limit.
#pragma once

#include "rules/symptom.h"

namespace fabscope::rules {

/// A symptom for the one note that ranks such links. `blank` has the link as its culprit, `link` is its name,
/// and `share_of_limit` is how far it has come, from 0 to 1. The caller adds the evidence.
Symptom wear_of(const std::string& link, double share_of_limit, Symptom blank);

}  // namespace fabscope::rules
