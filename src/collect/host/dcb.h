// An interface's PFC, trust and DSCP map, by the kernel's DCB netlink, which anyone may read.
#pragma once

#include "collect/host/netlink.h"
#include "model/host_setup.h"

namespace fabscope::host {

/// It may block.
NetlinkReply ask_dcb(const std::string& interface);

/// Only what is certain for that driver. `reply` is aligned as `netlink_attributes` needs.
model::Qos qos_in_dcb_reply(Bytes reply, std::string_view driver);

}  // namespace fabscope::host
