// Setting aside the findings that the site knows of.
#pragma once

#include "model/finding.h"

namespace fabscope::verdict {

/// Moves them to the verdict's `ignored`. Tells of each entry that has expired, and of each that matches
/// neither those findings nor any of `elsewhere`, which the question left out.
void set_aside_acknowledged(model::Verdict& verdict, std::span<const model::Finding> elsewhere,
                            const model::Policy& policy);

}  // namespace fabscope::verdict
