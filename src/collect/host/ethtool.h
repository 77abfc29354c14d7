// What only an Ethernet driver can say of its link.
#pragma once

#include "model/host.h"

namespace fabscope::host {

/// Of the counters that `ethtool -S` lists, those of pauses, FEC, bad frames and lost links.
/// Empty if the driver keeps none. `with_frames` adds the count of all that the port received.
model::NamedCounters link_statistics(const std::string& interface, bool with_frames = false);

}  // namespace fabscope::host
