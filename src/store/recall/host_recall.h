// A host's store as evidence: what `check --local` takes from its state file.
#pragma once

#include "store/read/comparison.h"
#include "store/recall/cohort.h"

namespace fabscope::store {

/// Gives `host` its counters as of the time `at`, and one interval with their increases.
void give_counters(model::Host& host, const Subject& subject, const Comparison& compared,
                   std::span<const Column> columns, Time at);

/// The host's memory learns which ports were in use before `events`, and how fast.
void note_best_rates(Reader& reader, HostId id, model::Host& host, std::span<const StoredEvent> events);

}  // namespace fabscope::store
