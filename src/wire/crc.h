// InfiniBand's two packet checksums.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace fabscope::wire {

/// The headers before the BTH, which decide what the invariant CRC masks.
enum class Framing : std::uint8_t {
  local,      ///< LRH
  global,     ///< GRH, after an LRH or as RoCEv1
  roce_ipv4,  ///< IPv4 and UDP
  roce_ipv6,  ///< IPv6 and UDP
};

/// The longest run of routing headers that `invariant_crc` takes: IPv4 with all its options, and UDP.
inline constexpr std::size_t kLongestRouting = 68;

/// `packet` runs from the first header that `framing` names up to, and without, the ICRC. It holds
/// a whole BTH at `bth_offset`. The result goes on the wire low byte first.
std::uint32_t invariant_crc(Framing framing, Bytes packet, std::size_t bth_offset);

/// `packet` runs from the LRH through the ICRC. The result goes on the wire low byte first.
std::uint16_t variant_crc(Bytes packet);

}  // namespace fabscope::wire
