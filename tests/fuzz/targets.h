// The parsers of capture files and packets. libFuzzer drives the targets, and so do the seeded property
// tests. Each throws std::logic_error if a promise that must hold for any input does not.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// A file of any format: read, decoded, tracked, diagnosed and reported.
void capture(Bytes input);
/// One byte that picks a link type, one that cuts the packet short, and the packet.
void packet(Bytes input);
/// Eight bytes for each well-formed packet among a few hosts, to reach the trackers' corners.
void traffic(Bytes input);
void filter(Bytes input);
void fields(Bytes input);
void ucx_address(Bytes input);

}  // namespace fabscope::fuzz
