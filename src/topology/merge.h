// Two views of one subnet, merged by field.
#pragma once

#include <set>

#include "model/fabric.h"

namespace fabscope::topology {

struct MergeResult {
  /// The subnets of the older view that the newer one shows too.
  std::set<unsigned> shown_again;
  /// The older view has forwarding tables that the newer lacks, and its cables or LIDs have changed since.
  bool has_outdated_tables = false;
};

/// `newer` decides which cables exist and at what rate. What it does not say is taken from `older`, as far as
/// that still applies, and is recorded in `Subnet::merged`. Ports are matched by GUID alone, so a device that
/// was replaced inherits nothing.
MergeResult merge_fields(model::Fabric& newer, const model::Fabric& older);

/// For a view that is known to lack part of its fabric: adds the cables of `older` on ports of which it says
/// nothing, with their nodes. Their rates and LIDs are left to `merge_fields`.
void add_unseen_cables(model::Fabric& partial, const model::Fabric& older);

}  // namespace fabscope::topology
