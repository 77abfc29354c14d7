// Omni-Path behind the interface that `check`, `topo` and `route` use.
#pragma once

#include "collect/mgmt/probe.h"
#include "collect/mgmt/sa/session.h"

namespace fabscope::mgmt {

/// Its counters are the performance manager's. The first sweep gives that manager's last two images, and each
/// later one replaces only the latest, so there is always a delta to judge however short the wait. The first
/// also searches that manager's history: cables that it had and the fabric lacks are in `before_change`.
std::unique_ptr<Probe> omni_path_probe(Session session, std::string source);

}  // namespace fabscope::mgmt
