// What the fabric and the hosts are compared with.
#pragma once

#include <span>

#include "model/evidence.h"

namespace fabscope::importers {

/// Sets `evidence.baseline` and `baseline_hosts` from `paths`. With no topology there, it is from the oldest
/// of the `earlier` views of each subnet. If the fabric is from one of `partial_sources`, the cables outside
/// the part that was seen are left out.
void add_baseline(model::Evidence& evidence, std::span<const std::string> paths,
                  std::vector<model::Fabric> earlier, std::span<const std::string> partial_sources);

}  // namespace fabscope::importers
