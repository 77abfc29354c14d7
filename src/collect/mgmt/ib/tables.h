// What switches and cables hold, beyond the topology.
#pragma once

#include "collect/mgmt/ib/smp_client.h"

namespace fabscope::mgmt {

/// With `only`, just the block that holds that LID.
Result<> read_forwarding_tables(SmpClient& client, model::Fabric& fabric, std::optional<Lid> only);

Result<> read_cable_identities(SmpClient& client, model::Fabric& fabric,
                               const std::vector<model::PortRef>& ports);

}  // namespace fabscope::mgmt
