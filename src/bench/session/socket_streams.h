// The loops of the socket tests.
#pragma once

#include "bench/session/test_stream.h"

namespace fabscope::bench {

/// For TCP, SCTP and SDP.
std::unique_ptr<TestStream> connected_stream(const Job& job, Descriptor socket);

/// For UDP and RDS. With `awaited`, the socket is not connected yet and takes the first sender on that host.
std::unique_ptr<TestStream> datagram_stream(const Job& job, Descriptor socket,
                                            std::optional<HostBytes> awaited);

}  // namespace fabscope::bench
