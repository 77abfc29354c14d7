// The limits for a link's bit error rates: NVIDIA's for InfiniBand, and IEEE 802.3's for Ethernet.
#pragma once

#include "model/link_rate.h"
#include "model/physical_layer.h"

namespace fabscope::rules {

/// The rates above which a link is faulty.
struct BerLimits {
  /// NVIDIA's warning level, and the most that it calls normal, as shares of a limit.
  static constexpr double kWarningShare = 0.5;
  static constexpr double kNormalShare = 0.1;

  /// Where something is not known, the most lenient limit that could apply. `nanometers` is of the chip.
  static BerLimits of(const model::LinkRate& rate, model::FecMode fec, model::Medium medium,
                      unsigned nanometers);
  /// `lanes` is zero if unknown.
  static BerLimits of_ethernet(std::optional<std::uint64_t> bits_per_second, unsigned lanes,
                               model::FecMode fec);

  double raw = 0;
  double effective = 0;
  double symbol = 0;
};

/// The highest raw rate that the code is designed to correct.
double correctable_rate(model::FecMode::Code code);

}  // namespace fabscope::rules
