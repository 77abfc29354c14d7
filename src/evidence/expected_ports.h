// What `--expect` says that a host must have.
#pragma once

#include <cstdint>

namespace fabscope::evidence {

/// So many ports in use at that rate.
struct ExpectedPorts {
  unsigned count = 0;
  std::uint64_t bits_per_second = 0;
};

}  // namespace fabscope::evidence
