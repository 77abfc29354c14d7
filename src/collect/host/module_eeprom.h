// The module in an Ethernet interface, by ethtool's netlink. It takes Linux 5.13 and CAP_NET_ADMIN.
#pragma once

#include <system_error>
#include <tl/expected.hpp>

#include "collect/modules/read_module.h"

namespace fabscope::host {

/// It may block. The error is `bad_message` for a memory of no known kind, or with wrong checksums.
tl::expected<modules::Module, std::errc> read_module_of(const std::string& interface, unsigned link_lanes);

}  // namespace fabscope::host
