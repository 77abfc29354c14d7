// From evidence to a verdict.
#pragma once

#include "model/finding.h"

namespace fabscope::verdict {

/// The verdict points into `evidence`, which must outlive it.
model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy = {});

}  // namespace fabscope::verdict
