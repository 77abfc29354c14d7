// Finding the nodes and cables of an InfiniBand subnet.
#pragma once

#include "collect/mgmt/ib/smp_client.h"

namespace fabscope::mgmt {

/// Fills `fabric`, which `client` was made with and which has one subnet and no nodes.
Result<> discover_subnet(SmpClient& client, model::Fabric& fabric);

/// The ports that no longer answer, or whose LID, state or rate is not as it was discovered. It asks each
/// port that has a LID, and of the switches' other ports a share that moves on with `turn`.
Result<std::vector<model::PortRef>> changed_ports(SmpClient& client, const model::Fabric& fabric,
                                                  unsigned turn);
/// The same for those ports.
Result<std::vector<model::PortRef>> changed_among(SmpClient& client, const model::Fabric& fabric,
                                                  const std::vector<model::PortRef>& ports);

/// Whether a subnet manager that was discovered is now in another state, or has stopped answering.
Result<bool> have_managers_changed(SmpClient& client, const model::Fabric& fabric);

}  // namespace fabscope::mgmt
