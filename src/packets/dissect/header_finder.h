// Where a packet's headers end and its user's data begins.
#pragma once

#include "packets/dissect/packet.h"
#include "packets/file/record.h"

namespace fabscope::packets {

/// A byte counts as a header only if it is known to be one. Those are the link, IP and transport
/// headers, management datagrams without the connection manager's private data, and the header and
/// control messages of UCX over UD.
class HeaderFinder {
 public:
  /// No more than this is ever looked at.
  static constexpr std::size_t kLongest = 512;

  /// At most `record.data.size()`.
  std::size_t length(const Record& record);

 private:
  [[nodiscard]] const std::uint8_t* end_of_layers(const std::uint8_t* start) const;
  std::size_t headers_in_payload();

  Packet packet_;
  Layers layers_;
};

}  // namespace fabscope::packets
