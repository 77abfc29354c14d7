// How much may be spent on reading modules, whose memory is slow.
#pragma once

#include <cstddef>

#include "base/time.h"

namespace fabscope::mgmt {

struct ModuleBudget {
  /// No port is begun after it.
  Duration time{};
  std::size_t ports = SIZE_MAX;
  /// A port is not read again within it, unless its link has changed or counts errors.
  Duration pause{};
};

inline constexpr ModuleBudget kEveryModule{.time = 24h};
inline constexpr ModuleBudget kModulesOfOneCheck{.time = 2s};
inline constexpr ModuleBudget kModulesOfOneSweep{.time = 250ms, .ports = 64, .pause = 10min};

}  // namespace fabscope::mgmt
