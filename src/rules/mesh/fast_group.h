// Where most hosts are slow, theirs is the usual rate, and only a group of faster hosts shows the fault.
#pragma once

#include <set>

#include "rules/mesh/survey.h"

namespace fabscope::rules {

/// A result of one probe.
struct PairCost {
  const Visit* visit = nullptr;
  double cost = 0;
};

/// The ranks that are far faster than `usual_cost` with each other, where no other rank ever is. Empty if
/// there is no such group, or if shorter paths may account for it.
std::set<std::uint32_t> fast_group(std::span<const PairCost> results, double usual_cost);

}  // namespace fabscope::rules
