// From a record's bytes to a Packet. No bytes make it fail or read out of bounds.
#pragma once

#include "packets/dissect/packet.h"
#include "packets/file/record.h"

namespace fabscope::packets {

/// `frame` is the packet's number in its capture.
Packet dissect(const Record& record, std::uint64_t frame);

/// Also replaces `layers` with the headers down to the transport's, and the checksums.
Packet dissect(const Record& record, std::uint64_t frame, Layers& layers);

}  // namespace fabscope::packets
