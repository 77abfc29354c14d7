// What the flaws of the taps keep a verdict from showing.
#pragma once

#include <span>

#include "model/finding.h"

namespace fabscope::rules {

/// Notes each tap that samples, misses packets or lags, and each whose clock differs from another's.
void note_tap_limits(std::span<const model::Capture> captures, model::Coverage& coverage);

}  // namespace fabscope::rules
