// The hosts to take out of service.
#pragma once

#include <set>

#include "evidence/finding.h"

namespace fabscope::diagnose {

struct DrainList {
  /// Each is safe as a word of a shell command.
  std::set<std::string> hosts;
  /// A sentence for each fault of a host that cannot be named for certain.
  std::vector<std::string> remarks;
};

DrainList hosts_to_drain(const evidence::Verdict& verdict);

}  // namespace fabscope::diagnose
