// Which snapshots are of one host, and what its counters increased by between them.
#pragma once

#include "model/evidence.h"

namespace fabscope::importers {

/// One snapshot, as it was read.
struct CollectedHost {
  model::Host host;
  model::ClockReading clock;
  std::optional<model::Log> kernel_log;
};

/// Adds the newest snapshot of each host, with the earlier ones as its past.
void add_collected_hosts(std::vector<CollectedHost> snapshots, model::Evidence& evidence);

}  // namespace fabscope::importers
