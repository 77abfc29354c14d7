// What `collect` is told by the kernel, by modules and by lldpd.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// The attributes of a reply to DCB_CMD_IEEE_GET.
void dcb_reply(Bytes input);
/// 128 bytes each: a module's lower half, its pages 0 to 3 and 0x11, and the lower half of an SFP's second
/// device.
void module_memory(Bytes input);
void lldp_neighbours(Bytes input);
/// Records of /dev/kmsg, one a line.
void kernel_records(Bytes input);
/// Each file that a port's QoS is read from has this content.
void qos_files(Bytes input);

}  // namespace fabscope::fuzz
