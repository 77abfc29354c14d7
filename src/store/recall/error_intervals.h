// When each port counted errors, and when its link was down, in a form whose size does not grow with the
// sweeps.
#pragma once

#include "store/recall/cohort.h"

namespace fabscope::store {

/// Fills the error intervals, absences and resets of each history of the cohort, whose other members must be
/// set. The last of `sweeps` is the one that is being checked.
void read_error_intervals(Reader& reader, std::span<const SweepEntry> sweeps, Cohort& cohort);

}  // namespace fabscope::store
