// The loops of the socket tests.
#pragma once

#include "bench/lane.h"

namespace fabscope::bench {

/// For TCP, SCTP and SDP.
std::unique_ptr<Lane> stream_lane(const Job& job, Descriptor socket);

/// For UDP and RDS. With `awaited`, the socket is not connected yet and takes the first sender on that host.
std::unique_ptr<Lane> datagram_lane(const Job& job, Descriptor socket, std::optional<HostBytes> awaited);

}  // namespace fabscope::bench
