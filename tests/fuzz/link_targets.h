// The parsers of the link tests. Each throws std::logic_error if a promise that must hold for any input does
// not.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// A request from stock qperf, and then its statistics.
void qperf_records(Bytes input);
/// What one fabscope might send another after the greeting.
void bench_frames(Bytes input);
/// What a server says of itself, and the rails that follow from its ports.
void server_identity(Bytes input);
/// A command line, with a NUL after each word.
void qperf_arguments(Bytes input);
/// What a client sends first.
void first_request(Bytes input);
/// A key alone, or an opensm.conf.
void key_files(Bytes input);
/// Sizes, limits, networks and /proc/cpuinfo.
void bench_values(Bytes input);

}  // namespace fabscope::fuzz
