// Packets into and out of ERF records, which is how ibdump keeps InfiniBand in a pcap file.
#pragma once

#include <array>
#include <optional>

#include "packets/file/record.h"
#include "wire/link.h"

namespace fabscope::packets {

/// What goes before an InfiniBand or Ethernet packet.
class ErfHeader {
 public:
  static constexpr std::size_t kLongest = wire::kErf.size + wire::kErfEthernetPadding;
  /// A record's length has 16 bits.
  static constexpr std::size_t kMaxData = UINT16_MAX - kLongest;

  /// `packet` holds at most `kMaxData`. `lost` counts the packets dropped since the last record.
  ErfHeader(const Record& packet, std::uint16_t lost);

  [[nodiscard]] Bytes bytes() const { return Bytes(bytes_).first(size_); }

 private:
  std::array<std::uint8_t, kLongest> bytes_{};
  std::size_t size_;
};

struct ErfContent {
  Record packet;  ///< its `interface` is the record's capture port
  std::uint16_t lost_before = 0;
};

/// Nothing unless the record has whole headers and is of InfiniBand or Ethernet.
std::optional<ErfContent> unwrap_erf(Bytes record);

}  // namespace fabscope::packets
