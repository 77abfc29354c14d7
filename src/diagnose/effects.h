// One cause shows in several ways: a damaged packet is also a lost one.
#pragma once

#include "diagnose/symptom.h"

namespace fabscope::diagnose {

/// Turns each symptom that another explains into supporting evidence for that one.
void fold_effects(Symptoms& symptoms);

}  // namespace fabscope::diagnose
