// A host's store as evidence: what `check --local` takes from its state file.
#pragma once

#include "history/comparison.h"
#include "history/events.h"

namespace fabscope::history {

/// Gives `host` its counters as of the time `at`, and one interval with their increases.
void give_counters(evidence::Host& host, const Comparison& compared, std::span<const Column> columns,
                   Time at);

/// The host's memory learns which ports were in use before `events`, and how fast.
void note_best_rates(Reader& reader, evidence::Host& host, std::span<const StoredEvent> events);

}  // namespace fabscope::history
