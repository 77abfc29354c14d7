// From evidence to a verdict.
#pragma once

#include "evidence/finding.h"

namespace fabscope::diagnose {

/// The verdict points into `evidence`, which must outlive it.
evidence::Verdict diagnose(const evidence::Evidence& evidence, const evidence::Policy& policy = {});

}  // namespace fabscope::diagnose
