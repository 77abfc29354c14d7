// What the fabric is compared with.
#pragma once

#include <span>

#include "model/evidence.h"

namespace fabscope::importers {

/// Sets `evidence.baseline` from `paths`, or with none, from the oldest of the `earlier` views of each
/// subnet. If the fabric is from one of `partial_sources`, the cables outside the part that was seen are left
/// out.
void add_baseline(model::Evidence& evidence, std::span<const std::string> paths,
                  std::vector<model::Fabric> earlier, std::span<const std::string> partial_sources);

}  // namespace fabscope::importers
