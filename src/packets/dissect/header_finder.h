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
  /// `length` looks at no more than this.
  static constexpr std::size_t kLongest = 512;

  /// At most `record.data.size()`.
  std::size_t length(const Record& record);
  /// Where they end in a packet that is dissected already. `start` is the start of its record.
  const std::uint8_t* end_of_headers(const std::uint8_t* start, const Packet& packet, const Layers& layers);

 private:
  std::size_t headers_in_payload(const Packet& packet);

  Packet packet_;
  Layers layers_;
  Layers mad_layers_;
};

}  // namespace fabscope::packets
