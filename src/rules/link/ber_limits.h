// NVIDIA's limits for a link's bit error rates.
#pragma once

#include "model/link_rate.h"
#include "model/physical_layer.h"

namespace fabscope::rules {

/// The rates at which NVIDIA calls a link faulty.
struct BerLimits {
  /// Its warning level, and the most that it calls normal, as shares of a limit.
  static constexpr double kWarningShare = 0.5;
  static constexpr double kNormalShare = 0.1;

  /// Where something is not known, the most lenient limit that could apply. `nanometers` is of the chip.
  static BerLimits of(const model::LinkRate& rate, model::FecMode fec, model::Medium medium,
                      unsigned nanometers);

  double raw = 0;
  double effective = 0;
  double symbol = 0;
};

}  // namespace fabscope::rules
