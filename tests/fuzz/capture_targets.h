// The parsers of a live capture. Each throws std::logic_error if a promise does not hold.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// An ERF record: unwrapped, wrapped and unwrapped again.
void erf_record(Bytes input);
/// One byte that picks a link type, and a packet: decapsulated, filtered, watched and cut to its headers.
void sniffed_packet(Bytes input);
void trigger(Bytes input);
void mstflint_version(Bytes input);

}  // namespace fabscope::fuzz
