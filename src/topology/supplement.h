// Files that tell of a fabric's ports, and not of all its cables.
#pragma once

#include "model/problem.h"
#include "topology/contents.h"

namespace fabscope::topology {

/// Gives the ports of `whole` what `part` has and they lack: counters, cables' identities, the physical
/// layer, and that a port is down. Counters that were read at another time make the other of the two sweeps.
/// Those with no date never do: they replace others with none, and only raise the totals of those with one.
/// Ports are matched by GUID, or by description where one side lacks it. Gives how many ports of `part` with
/// any of that are not in `whole`.
std::size_t supplement(model::Fabric& whole, const model::Fabric& part);

/// Adds each of `parts` in turn, and says what did not fit. The ports that a survey of counters must have
/// asked, and does not list, get its zeros.
void add_supplements(model::Fabric& whole, const std::vector<model::Fabric>& parts,
                     std::vector<model::Problem>& problems);

/// For contents with no fabric: the first supplement of each subnet becomes its fabric, and gains the ports
/// and cables of the others, which remain supplements.
void promote_supplements(Contents& contents);

}  // namespace fabscope::topology
