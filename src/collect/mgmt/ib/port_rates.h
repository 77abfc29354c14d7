// The widths and speeds in a PortInfo.
#pragma once

#include "collect/mgmt/ib/smp_client.h"
#include "wire/smp.h"

namespace fabscope::mgmt {

// Which of the speed fields count depends on the capability masks in `node`. A switch has those on port 0
// alone.

/// FDR10 reads as QDR.
model::LinkRate active_rate(wire::View<wire::kPortInfo> info, const NodeAccess& node);

/// Sets the port's `supported` and `enabled`.
void read_possible_rates(wire::View<wire::kPortInfo> info, const NodeAccess& node, model::Port& port);

}  // namespace fabscope::mgmt
