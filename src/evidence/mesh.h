// The results of tests between many hosts.
#pragma once

#include <string>

namespace fabscope::evidence {

struct Mesh {
  std::string source;
};

}  // namespace fabscope::evidence
