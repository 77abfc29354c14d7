// What a site counts as a fault, what it expects, and which faults it already knows of.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/expected_ports.h"
#include "model/thresholds.h"

namespace fabscope::model {

struct Acknowledgement {
  /// What `entry` is.
  enum class Form : std::uint8_t { id, pattern, kind, hosts };

  /// As the user wrote it.
  std::string entry;
  Time expires;
  std::string reason;
  Form form = Form::id;
  /// Of `Form::hosts`: plain names, which may have wildcards.
  std::vector<std::string> hosts;
};

struct Policy {
  Thresholds thresholds;
  /// What each host must have.
  std::vector<ExpectedPorts> expected_ports;
  /// The plain names of the hosts that may be off.
  std::set<std::string, std::less<>> expected_down;
  std::vector<Acknowledgement> acknowledged;
  /// Decides which acknowledgements have expired.
  Time now;
};

}  // namespace fabscope::model
