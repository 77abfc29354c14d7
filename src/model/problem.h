#pragma once

#include <string>

namespace fabscope::model {

/// Something wrong with an input.
struct Problem {
  std::string source;
  std::string text;
  /// Part of the input was not examined, which a last packet that is cut short does not count as.
  bool loses_evidence = true;
};

}  // namespace fabscope::model
