// Telling a bad host from a bad cable on the route to it, where the routes are fixed and not known.
#pragma once

#include "rules/mesh/localise.h"

namespace fabscope::rules {

/// A subnet manager routes by destination, so one bad cable in a parallel group fails every test that reaches
/// some host through that group, which makes the host look guilty. Where a blamed host's other tests all went
/// well, this blames the group instead, as one culprit for all such hosts.
void blame_groups_on_fixed_routes(const Survey& survey, std::vector<Culprit>& culprits);

}  // namespace fabscope::rules
