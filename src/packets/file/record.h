// One packet as a capture file holds it.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/time.h"

namespace fabscope::packets {

/// The most bytes of one packet that a file may hold: libpcap's own largest snap length.
inline constexpr std::uint32_t kLargestRecord = 262'144;

struct Record {
  Time time;
  Bytes data;                ///< borrowed from the reader
  std::uint32_t length = 0;  ///< on the wire
  std::uint16_t link_type = 0;
  std::uint16_t interface = 0;
};

}  // namespace fabscope::packets
