// Logs of jobs, kernels and subnet managers.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// As a log, or as two with a form feed between them, which are then taken through a check.
void logs(Bytes input);

}  // namespace fabscope::fuzz
