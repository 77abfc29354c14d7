// One cause shows in several ways: a damaged packet is also a lost one.
#pragma once

#include "rules/capture/packet_symptom.h"

namespace fabscope::rules {

/// Turns each symptom that another explains into supporting evidence for that one.
void fold_effects(PacketSymptoms& symptoms);

}  // namespace fabscope::rules
