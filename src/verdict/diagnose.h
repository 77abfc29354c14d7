// From evidence to a verdict.
#pragma once

#include "model/finding.h"

namespace fabscope::verdict {

/// The verdict points into `evidence`, which must outlive it.
model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy = {});
/// The same, for a caller that chooses when to free the inventory that this fills.
model::Verdict diagnose(const model::Evidence& evidence, const model::Policy& policy,
                        model::Inventory& inventory);

}  // namespace fabscope::verdict
