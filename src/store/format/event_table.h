// The changes that a store has seen.
#pragma once

#include "model/history.h"
#include "store/format/block_tiers.h"

namespace fabscope::store {

struct StoredEvent {
  SweepId sweep = 0;
  model::Event event;
  HostId host_id = kNoHost;
};

/// Whether it came with a new snapshot, and is not about counters or the recorder.
bool is_of_topology(const model::Event& event);

void write_event(Database& database, const StoredEvent& stored);

/// Those that came with `sweeps`, oldest first.
std::vector<StoredEvent> read_events(Database& database, std::span<const SweepEntry> sweeps);

}  // namespace fabscope::store
