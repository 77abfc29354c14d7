#include "model/physical_layer.h"

#include <array>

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

const Provenance& PhysicalLayer::source_of(Part part) const {
  const auto found = merged.find(part);
  return found == merged.end() ? from : found->second;
}

void PhysicalLayer::fill_from(const PhysicalLayer& other) {
  const auto fill = [&](Part part, auto& own, const auto& given) {
    own = given;
    merged[part] = other.source_of(part);
  };
  if (module.empty() && !other.module.empty()) fill(Part::module, module, other.module);
  if (rates.empty() && !other.rates.empty()) fill(Part::rates, rates, other.rates);
  if (fec_histogram.empty() && !other.fec_histogram.empty())
    fill(Part::fec_histogram, fec_histogram, other.fec_histogram);
  if (!status && other.status) fill(Part::status, status, other.status);
  if (!last_down_reason) last_down_reason = other.last_down_reason;
}

std::string_view name_of(Medium medium) {
  constexpr std::array kNames{"unknown", "passive-copper", "active-copper", "optical"};
  return kNames.at(static_cast<std::size_t>(medium));
}

std::string_view name_of(FecMode::Code code) {
  constexpr std::array kNames{"unknown", "none", "fire-code", "rs-528", "rs-544", "low-latency"};
  return kNames.at(static_cast<std::size_t>(code));
}

}  // namespace fabscope::model
