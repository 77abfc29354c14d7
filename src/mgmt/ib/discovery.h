// Finding the nodes and cables of an InfiniBand subnet.
#pragma once

#include "mgmt/ib/smp_client.h"

namespace fabscope::mgmt {

/// Fills `fabric`, which `client` was made with and which has one subnet and no nodes.
Result<> discover_subnet(SmpClient& client, evidence::Fabric& fabric);

}  // namespace fabscope::mgmt
