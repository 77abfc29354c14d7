// What `--expect` says that a host must have.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace fabscope::model {

/// So many ports in use at that rate.
struct ExpectedPorts {
  /// "8x400G"
  [[nodiscard]] std::string text() const;
  bool operator==(const ExpectedPorts&) const = default;

  unsigned count = 0;
  std::uint64_t bits_per_second = 0;
};

/// Adds the groups of a text such as "8x400G,2x100G" to `expected`, which stays fastest first and has each
/// rate once.
Result<> add_expected_ports(std::string_view text, std::vector<ExpectedPorts>& expected);

}  // namespace fabscope::model
