// Every field of a packet, as plain data for a report.
#pragma once

#include "model/decoded_packet.h"
#include "packets/view/decoder.h"

namespace fabscope::packets {

/// `decoded` must have its layers listed.
model::DecodedPacket details_of(const Decoded& decoded);

}  // namespace fabscope::packets
