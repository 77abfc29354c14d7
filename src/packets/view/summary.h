// One line for a packet.
#pragma once

#include "base/text/text_buffer.h"
#include "packets/view/decoder.h"

namespace fabscope::packets {

/// What the packet is, in words. It needs no layers, and is safe on a terminal.
void append_description(TextBuffer& out, const Decoded& decoded);

/// The number, time and addresses, then the description. No line end is added.
void append_summary(TextBuffer& out, const Decoded& decoded);

}  // namespace fabscope::packets
