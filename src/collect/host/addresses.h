// This machine's IP addresses.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace fabscope::host {

/// By interface: "10.1.0.7/24".
using InterfaceAddresses = std::map<std::string, std::vector<std::string>>;

/// Without the link-local ones. It may block.
Result<InterfaceAddresses> read_addresses();

}  // namespace fabscope::host
