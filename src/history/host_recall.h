// A host's store as evidence: the earlier sample that `check --local` takes from its state file.
#pragma once

#include "history/comparison.h"
#include "history/events.h"

namespace fabscope::history {

/// Gives `host` its counters as of the time `at`, and the earlier sample to compare them with.
void give_counters(evidence::Host& host, const Comparison& compared, std::span<const Column> columns,
                   Time at);

/// The host's earlier sample learns what each port could do before `events`.
void note_best_rates(Reader& reader, evidence::Host& host, std::span<const StoredEvent> events);

}  // namespace fabscope::history
