// A file of forwarding tables that has no closing line shows a cut only beside its topology.
#pragma once

#include "model/problem.h"
#include "topology/contents.h"

namespace fabscope::topology {

/// Of the files that are meant to hold a whole subnet's tables, names those that lack a switch or end before
/// its highest LID. A table that ends early is marked as partial.
void note_missing_tables(const model::Fabric& fabric, std::vector<ForwardingTable>& tables,
                         std::vector<model::Problem>& problems);

}  // namespace fabscope::topology
