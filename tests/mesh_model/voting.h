// What the localiser is compared with: each bad pair shares one vote among the cables of its path.
#pragma once

#include "rules/mesh/survey.h"

namespace fabscope::model {

/// The `count` cables with most votes. If `in_turn`, the pairs of each winner lose their votes before the
/// next is chosen.
std::vector<model::PortRef> vote(const rules::Survey& survey, std::size_t count, bool in_turn);

}  // namespace fabscope::model
