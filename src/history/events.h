// What changed between two sweeps.
#pragma once

#include "history/scene.h"
#include "history/shelves.h"

namespace fabscope::history {

/// Without their times. Both scenes are of one kind.
std::vector<evidence::Event> changes_between(const Scene& before, const Scene& after);

/// Whether it came with a new scene, and is not about counters or the recorder.
bool is_of_topology(const evidence::Event& event);

void write_event(Database& database, SweepId sweep, const evidence::Event& event);

struct StoredEvent {
  SweepId sweep = 0;
  evidence::Event event;
};

/// Those that came with `sweeps`, oldest first.
std::vector<StoredEvent> read_events(Database& database, std::span<const SweepEntry> sweeps);

}  // namespace fabscope::history
