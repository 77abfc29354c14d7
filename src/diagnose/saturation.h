// Counters that have stuck at their maximum.
#pragma once

#include "model/finding.h"

namespace fabscope::diagnose {

/// Whether a fault could hide behind this counter. The others fill up on a healthy fabric too: discards
/// whenever a host restarts under traffic, and constraint errors wherever partitions are enforced.
constexpr bool hides_faults(model::Counter counter) {
  using model::Counter;
  return counter <= Counter::rcv_errors || counter == Counter::link_integrity_errors ||
         counter == Counter::buffer_overruns || counter == Counter::fec_uncorrectable;
}

/// The counter's bit in the mask of `perfquery -R`; zero for one that it cannot reset.
constexpr std::uint32_t reset_bit(model::Counter counter) {
  using model::Counter;
  if (counter == Counter::xmit_wait) return 1U << 16;
  if (counter >= Counter::fec_corrected) return 0;
  return 1U << (static_cast<unsigned>(counter) - (counter > Counter::xmit_wait ? 1 : 0));
}

}  // namespace fabscope::diagnose
