// Where a store's sweeps follow each other as usual, and where some are missing.
#pragma once

#include "model/history.h"
#include "store/format/block_tiers.h"

namespace fabscope::store {

/// Shortens each long span that ends at a time which later sweeps show to have been in the future, as after a
/// boot with a clock that was ahead.
void take_back_false_spans(std::span<SweepEntry> sweeps);

/// The time between the sweeps around that one, which is 32 intervals where they were merged.
Duration usual_span(std::span<const SweepEntry> sweeps, std::size_t index);

/// Those before the sweeps up to `last`, oldest first.
std::vector<model::Gap> gaps_in(std::span<const SweepEntry> sweeps, std::size_t last);

}  // namespace fabscope::store
