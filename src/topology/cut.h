// Who loses the fabric when a cable is pulled.
#pragma once

#include "model/fabric.h"

namespace fabscope::topology {

/// The ports of adapters that would then have no way to the rest of their subnet, which is the side that has
/// more of them. Empty if the cable in `port` has a way round. Forwarding tables play no part.
std::vector<model::PortRef> cut_off_by(const model::Fabric& fabric, model::PortRef port);

/// Whether cables lead from each node to every other, as they do in one subnet.
bool is_connected(const model::Fabric& fabric);

}  // namespace fabscope::topology
