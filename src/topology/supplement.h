// Files that tell of a fabric's ports, and not of all its cables.
#pragma once

#include "model/fabric.h"

namespace fabscope::topology {

/// Gives the ports of `whole` what `part` has and they lack: counters, cables' identities, the physical
/// layer, and that a port is down. Counters that were read at another time make the other of the two sweeps.
/// Ports are matched by GUID. Gives how many ports of `part` with any of that are not in `whole`.
std::size_t supplement(model::Fabric& whole, const model::Fabric& part);

}  // namespace fabscope::topology
