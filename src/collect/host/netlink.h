// Netlink requests that have one reply, through libmnl.
#pragma once

#include <linux/netlink.h>

#include <functional>
#include <system_error>
#include <tl/expected.hpp>
#include <vector>

#include "base/bytes.h"

namespace fabscope::host {

/// The attributes of a reply, or why the kernel gave none.
using NetlinkReply = tl::expected<std::vector<std::uint8_t>, std::errc>;

/// For the families whose own header has four bytes, as generic netlink's and DCB's do. `fill` adds that
/// header and the attributes. The kernel does the work inside the call that sends, which may therefore block.
NetlinkReply ask_netlink(int bus, std::uint16_t type, const std::function<void(nlmsghdr*)>& fill);

struct NetlinkAttribute {
  std::uint16_t type = 0;
  Bytes value;
};

/// Up to the first that is damaged. `bytes` must begin at a multiple of four, as each value then does.
std::vector<NetlinkAttribute> netlink_attributes(Bytes bytes);
/// Of the first attribute of that type. Empty if there is none.
Bytes netlink_value(Bytes bytes, std::uint16_t type);

}  // namespace fabscope::host
