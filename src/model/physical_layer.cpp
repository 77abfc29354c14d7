#include "model/physical_layer.h"

namespace fabscope::model {

FecMode FecMode::of_mad(std::uint64_t active) {
  switch (active) {
    case 0: return {Code::none};
    case 1: return {Code::fire_code};
    case 2: return {Code::rs_528};
    case 3: return {Code::low_latency};
    case 4: return {Code::rs_544};
    case 13: return {Code::rs_544, true};
    case 14: return {Code::low_latency, true};
    default: return {};
  }
}

void PhysicalLayer::fill_from(const PhysicalLayer& other) {
  if (module.empty()) module = other.module;
  if (rates.empty()) rates = other.rates;
  if (fec_histogram.empty()) fec_histogram = other.fec_histogram;
  if (!status) status = other.status;
  if (!last_down_reason) last_down_reason = other.last_down_reason;
}

}  // namespace fabscope::model
