// The figures are those of NVIDIA's Field_BER_Thresholds.csv, version 6.
#include "rules/link/ber_limits.h"

namespace fabscope::rules {

BerLimits BerLimits::of(const model::LinkRate& rate, model::FecMode fec, model::Medium medium,
                        unsigned nanometers) {
  using Code = model::FecMode::Code;
  const bool is_copper = medium == model::Medium::passive_copper || medium == model::Medium::active_copper;
  const bool is_7nm = nanometers != 0 && nanometers <= 7;
  if (rate.speed == "NDR" || rate.speed == "XDR") {
    if (fec.retransmits) return {is_copper ? 1e-6 : 1e-5, 1e-11, 1e-14};
    if (fec.code == Code::unknown) return {is_copper ? 1e-6 : 1e-5, 1e-11, 1e-13};
    return {is_copper ? 1e-7 : 1e-5, 1e-13, 1e-13};
  }
  if (rate.speed == "HDR") return {is_7nm ? 1e-7 : 1e-5, 1e-13, is_7nm && fec.retransmits ? 1e-14 : 1e-13};
  if (rate.speed == "EDR") {
    if (fec.code == Code::none) return {1e-13, 1e-13, 1e-13};
    return {is_7nm || fec.code == Code::low_latency ? 1e-12 : 1e-9, 1e-13, 1e-13};
  }
  // InfiniBand's own specification.
  return {1e-12, 1e-12, 1e-12};
}

}  // namespace fabscope::rules
