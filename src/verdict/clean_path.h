// A flow in trouble, on a route whose counters saw nothing.
#pragma once

#include "verdict/activity.h"

namespace fabscope::verdict {

/// If the counters show that the routes of all its flows carried them cleanly, the symptom points at the
/// hosts. `routes` are the ports on those routes.
void judge_by_clean_path(Symptom& finding, const std::set<model::PortRef>& routes, const Period& period,
                         const Context& context, const Activity& activity);

}  // namespace fabscope::verdict
