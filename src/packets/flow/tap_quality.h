// Measures how much the tap misses, and takes back what its gaps alone would explain.
#pragma once

#include "model/capture.h"

namespace fabscope::packets {

/// Each flow is first judged as if the tap saw everything. But where it misses a packet that is then
/// retransmitted, a loss after the tap looks like one before it; and where it also misses the NAK, the
/// retransmission looks like reordering or duplication. One flow has too few such events to tell, so this
/// judges all flows from one host to another together, and lets a conclusion stand only if it is more
/// frequent than chance would make it.
void allow_for_tap(model::Capture& capture);

}  // namespace fabscope::packets
