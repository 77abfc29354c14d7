// Faults of links and subnet managers that were there for a part of a range, and gone by its end.
#pragma once

#include "diagnose/join/join.h"

namespace fabscope::diagnose {

/// `found` has the findings of the range's end, already dated.
void add_ended_faults(SourcedFindings& found, const model::Evidence& evidence, const model::Policy& policy);

}  // namespace fabscope::diagnose
