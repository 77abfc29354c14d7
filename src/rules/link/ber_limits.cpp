// The figures for InfiniBand are those of NVIDIA's Field_BER_Thresholds.csv, version 6.
#include "rules/link/ber_limits.h"

namespace fabscope::rules {

double correctable_rate(model::FecMode::Code code) {
  using enum model::FecMode::Code;
  switch (code) {
    case none: return 1e-12;
    case fire_code: return 1e-8;
    case rs_528: return 5e-5;
    case low_latency: return 1e-4;
    case rs_544:
    case unknown: break;
  }
  return 2.4e-4;
}

BerLimits BerLimits::of(const model::LinkRate& rate, model::FecMode fec, model::Medium medium,
                        unsigned nanometers) {
  using Code = model::FecMode::Code;
  const bool is_copper = medium == model::Medium::passive_copper || medium == model::Medium::active_copper;
  const bool is_7nm = nanometers != 0 && nanometers <= 7;
  // The table has no XDR, which therefore gets NDR's most lenient limits.
  if (rate.speed == "XDR") return {1e-5, 1e-11, 1e-13};
  if (rate.speed == "NDR") {
    if (fec.retransmits) return {is_copper ? 1e-6 : 1e-5, 1e-11, 1e-14};
    if (fec.code == Code::unknown) return {is_copper ? 1e-6 : 1e-5, 1e-11, 1e-13};
    return {is_copper ? 1e-7 : 1e-5, 1e-13, 1e-13};
  }
  if (rate.speed == "HDR") return {is_7nm ? 1e-7 : 1e-5, 1e-13, is_7nm && fec.retransmits ? 1e-14 : 1e-13};
  if (rate.speed == "EDR") {
    if (fec.code == Code::none) return {1e-13, 1e-13, 1e-13};
    return {is_7nm || fec.code == Code::low_latency ? 1e-12 : 1e-9, 1e-13, 1e-13};
  }
  // InfiniBand's own specification. A link of unknown speed may be NDR with retransmission.
  return {correctable_rate(fec.code), rate.speed.empty() ? 1e-11 : 1e-12, 1e-12};
}

BerLimits BerLimits::of_ethernet(std::optional<std::uint64_t> bits_per_second, unsigned lanes,
                                 model::FecMode fec) {
  using Code = model::FecMode::Code;
  constexpr std::uint64_t kGigabit = 1'000'000'000;
  const std::uint64_t lane = lanes == 0 ? 0 : bits_per_second.value_or(0) / lanes;
  Code code = fec.code;
  // Lanes of 50 Gb/s and more never run without Reed-Solomon, and those of 10 Gb/s never with it.
  if (lane >= 50 * kGigabit && code != Code::low_latency) code = Code::rs_544;
  if (lane != 0 && lane <= 10 * kGigabit && code == Code::unknown) code = Code::fire_code;
  const double after_fec = bits_per_second >= 200 * kGigabit ? 1e-13 : 1e-12;
  return {correctable_rate(code), after_fec, after_fec};
}

}  // namespace fabscope::rules
