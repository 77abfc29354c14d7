// Faults that were over by the end of the range that the user chose.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Judges each earlier state of the stores, and adds what was wrong then.
void add_ended_faults(Symptoms& symptoms, const Context& context);

/// A fault that came back is one finding, which began when it first did.
void join_recurrences(std::vector<Symptom>& findings);

}  // namespace fabscope::verdict
