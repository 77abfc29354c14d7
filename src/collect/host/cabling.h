// What is plugged into this machine's ports, and what is at the other end.
#pragma once

#include "model/host.h"

namespace fabscope::host {

/// For each physical adapter of this machine: its ports' modules and LLDP neighbours. A bond gets the module
/// with the least light among its working members.
void add_cabling(model::Host& host, std::vector<model::Unread>& unread);

}  // namespace fabscope::host
