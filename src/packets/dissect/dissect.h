// From a record's bytes to a Packet. No bytes make it fail or read out of bounds.
#pragma once

#include "packets/dissect/packet.h"
#include "packets/file/record.h"

namespace fabscope::packets {

/// `frame` is the packet's number in its capture.
void dissect(const Record& record, std::uint64_t frame, Packet& packet);

/// Also replaces `layers` with the headers down to the transport's, and the checksums.
void dissect(const Record& record, std::uint64_t frame, Packet& packet, Layers& layers);

}  // namespace fabscope::packets
