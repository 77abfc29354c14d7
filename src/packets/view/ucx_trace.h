// UCX's own trace line for a packet, which its release builds leave out.
#pragma once

#include "base/text/text_buffer.h"
#include "packets/dissect/ucx_view.h"

namespace fabscope::packets {

// Each starts with a space, as UCX's does. An active message goes on with UCP's handler and header.
void append_trace(TextBuffer& out, const UcxUdView& ucx);
void append_trace(TextBuffer& out, const UcxRcView& ucx);

}  // namespace fabscope::packets
