// One cause shows in several ways: a damaged packet is also a lost one.
#pragma once

#include "diagnose/capture/packet_symptom.h"

namespace fabscope::diagnose {

/// Turns each symptom that another explains into supporting evidence for that one.
void fold_effects(PacketSymptoms& symptoms);

}  // namespace fabscope::diagnose
