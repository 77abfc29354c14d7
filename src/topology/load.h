// From files, or from the subnets of a live run, to one fabric.
#pragma once

#include "topology/contents.h"

namespace fabscope::topology {

/// Whether they show the same subnet. A switch, and a port with a cable, is in one only.
bool overlap(const model::Fabric& one, const model::Fabric& other);

/// The subnets side by side, with their tables attached and their nodes named. An adapter with a port in each
/// of two subnets is one node. Views of one subnet are merged into the newest, by `merge_fields`, and the
/// others then go into `earlier`. A cabling plan is the topology if there is no other. Nothing if `contents`
/// has none.
std::optional<model::Fabric> join(Contents contents, std::vector<model::Problem>& problems,
                                  std::vector<model::Fabric>* earlier = nullptr);

/// As `join`, and a cabling plan is read with the names of `fabric`. Two baselines for one subnet are a
/// problem, since either may be what is meant.
std::optional<model::Fabric> join_baseline(Contents contents, const model::Fabric& fabric,
                                           std::vector<model::Problem>& problems);

}  // namespace fabscope::topology
