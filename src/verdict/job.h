// Was it the fabric that slowed this job?
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Leaves only the findings that can have touched the evidence's job, and gives the others.
std::vector<Symptom> keep_those_of_job(std::vector<Symptom>& findings, const Context& context);

}  // namespace fabscope::verdict
