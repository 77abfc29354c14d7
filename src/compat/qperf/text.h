// Results in the layout and units of qperf.
#pragma once

#include <string>
#include <vector>

#include "model/link_test.h"

namespace fabscope::compat {

struct QperfStyle {
  unsigned precision = 3;
  bool bits = false;
  /// Base units throughout, and no commas.
  bool unify_units = false;
  /// "loc" and "rem" even where one end only sends.
  bool unify_nodes = false;
  bool debug = false;
  /// From 0 to 2.
  unsigned statistics = 0, times = 0, parameters = 0;
};

/// A setting that the test used.
struct QperfParameter {
  enum class Unit : std::uint8_t { count, size, seconds, text };

  std::string name;
  Unit unit = Unit::count;
  std::uint32_t number = 0;
  std::string text;
};

/// The lines under the test's name. Text from the peer is left as it came.
std::vector<std::string> qperf_lines(const model::TestResult& result, bool lossy,
                                     const std::vector<QperfParameter>& parameters, const QperfStyle& style);

}  // namespace fabscope::compat
