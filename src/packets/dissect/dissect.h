// From a record's bytes to a Packet. No bytes make it fail or read out of bounds.
#pragma once

#include "packets/dissect/packet.h"
#include "packets/file/record.h"

namespace fabscope::packets {

/// `frame` is the record's number in its capture. Of an sFlow datagram this gives the first sample.
void dissect(const Record& record, std::uint64_t frame, Packet& packet);

/// Also replaces `layers` with the headers down to the transport's, and the checksums.
void dissect(const Record& record, std::uint64_t frame, Packet& packet, Layers& layers);

/// Replaces `packet`, which came from `record` and whose `next_sample` is not zero, with the record's next.
void dissect_next(const Record& record, Packet& packet);
void dissect_next(const Record& record, Packet& packet, Layers& layers);

/// Calls `visit()` with each packet of the record in `packet`.
template <typename Visit>
void dissect_each(const Record& record, std::uint64_t frame, Packet& packet, Visit visit) {
  for (dissect(record, frame, packet);; dissect_next(record, packet)) {
    visit();
    if (packet.next_sample == 0) return;
  }
}

}  // namespace fabscope::packets
