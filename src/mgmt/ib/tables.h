// What switches and cables hold, beyond the topology.
#pragma once

#include "mgmt/ib/smp_client.h"

namespace fabscope::mgmt {

/// A table is whole, or has the block that holds `only`, or is left empty.
Result<> read_forwarding_tables(SmpClient& client, evidence::Fabric& fabric, std::optional<Lid> only);

Result<> read_cable_identities(SmpClient& client, evidence::Fabric& fabric,
                               const std::vector<evidence::PortRef>& ports);

}  // namespace fabscope::mgmt
