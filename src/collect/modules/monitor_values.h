// The 16-bit values of a module's monitors, whose units are the same in SFF-8472, SFF-8636 and CMIS.
#pragma once

#include <cmath>

#include "base/bytes.h"
#include "model/physical_layer.h"

namespace fabscope::modules {

inline double celsius_of(unsigned word) { return static_cast<std::int16_t>(word) / 256.0; }
inline double volts_of(unsigned word) { return word / 1e4; }
inline double milliamps_of(unsigned word) { return word / 500.0; }
inline double dbm_of(unsigned word) {
  return word == 0 ? model::kDbmOfNoLight : std::round(1000 * std::log10(word / 1e4)) / 100;
}

/// `limits` is empty, or has the high and low alarm and then the high and low warning.
inline model::ModuleMonitor monitor_of(Bytes values, Bytes limits, double (*convert)(unsigned),
                                       double factor = 1) {
  const auto converted = [&](Bytes bytes) {
    std::vector<double> numbers;
    for (std::size_t index = 0; index + 1 < bytes.size(); index += 2)
      numbers.push_back(factor * convert((bytes[index] * 256U) + bytes[index + 1]));
    return numbers;
  };
  const std::vector<double> limit = converted(limits);
  if (limit.empty()) return {converted(values)};
  return {converted(values), limit[1], limit[0], limit[3], limit[2]};
}

}  // namespace fabscope::modules
