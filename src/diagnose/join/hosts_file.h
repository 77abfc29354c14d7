// Names for addresses, as /etc/hosts has them.
#pragma once

#include <map>

#include "base/address.h"
#include "base/text_file.h"

namespace fabscope::diagnose {

/// Lines of an address and then its host's name. Aliases and `#` comments are passed over, as are titles
/// above the first address. A comma, semicolon or tab may part the two.
Result<std::map<Address, std::string>> read_host_names(Lines& lines);

}  // namespace fabscope::diagnose
