// What changed between two sweeps.
#pragma once

#include "store/format/block_tiers.h"
#include "store/format/inventory_snapshot.h"

namespace fabscope::store {

/// Without their times. Both scenes are of one kind.
std::vector<model::Event> changes_between(const InventorySnapshot& before, const InventorySnapshot& after);

/// Whether it came with a new scene, and is not about counters or the recorder.
bool is_of_topology(const model::Event& event);

void write_event(Database& database, SweepId sweep, const model::Event& event);

struct StoredEvent {
  SweepId sweep = 0;
  model::Event event;
};

/// Those that came with `sweeps`, oldest first.
std::vector<StoredEvent> read_events(Database& database, std::span<const SweepEntry> sweeps);

}  // namespace fabscope::store
