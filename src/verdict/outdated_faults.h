// A host's files and a view of the fabric may be weeks apart. Of two readings of one port, the later stands.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Makes a note of each fault in a host's files that a later view of the fabric shows to be over.
void end_outdated_faults(Symptoms& symptoms, const Context& context);

}  // namespace fabscope::verdict
