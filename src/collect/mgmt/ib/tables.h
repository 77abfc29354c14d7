// Reads the switches' forwarding tables.
#pragma once

#include "collect/mgmt/ib/smp_client.h"

namespace fabscope::mgmt {

/// With `only`, just the block that holds that LID.
Result<> read_forwarding_tables(SmpClient& client, model::Fabric& fabric, std::optional<Lid> only);

}  // namespace fabscope::mgmt
