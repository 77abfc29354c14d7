// What a host must show before it is resumed. The check that drained it may have known of its past or of
// `--expect`, and the one that resumes it may not, so the reason carries this from one to the other.
#pragma once

#include "verdict/slurm/nodes.h"

namespace fabscope::verdict {

/// The ports that must be up again, as PLACE[/PORT][@RATE] with commas between: "0000:40:00.0/1@400G". Empty
/// unless the finding is of a host's own adapters. "comparison" if only similar hosts or a baseline show it.
std::string needs_of(const model::Finding& finding);

/// Why `host` does not show that the fault is mended, as a clause. Empty if it does.
std::string unmet_need(const OwnReason& reason, const model::Host& host, const model::Policy& policy,
                       bool is_compared);

}  // namespace fabscope::verdict
