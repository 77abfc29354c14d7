// What a site counts as a fault, what it expects, and which faults it already knows of.
#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "evidence/expected_ports.h"
#include "evidence/thresholds.h"

namespace fabscope::evidence {

struct Acknowledgement {
  std::string id;
  Time expires;
  std::string reason;
};

struct Policy {
  Thresholds thresholds;
  /// What each host must have.
  std::vector<ExpectedPorts> expected_ports;
  std::vector<Acknowledgement> acknowledged;
  /// Decides which acknowledgements have expired.
  Time now;
};

}  // namespace fabscope::evidence
