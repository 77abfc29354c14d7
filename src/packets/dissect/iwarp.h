// Tells iWARP from other TCP.
#pragma once

#include <algorithm>
#include <set>
#include <utility>

#include "packets/dissect/packet.h"

namespace fabscope::packets {

/// A TCP connection is iWARP from its MPA handshake on.
class IwarpConnections {
 public:
  /// The packet's content, or `iwarp` if it belongs to such a connection.
  Content refine(const Packet& packet) {
    if (packet.content != Content::iwarp && (packet.content != Content::tcp || connections_.empty()))
      return packet.content;
    const End from{packet.src, packet.src_port};
    const End to{packet.dst, packet.dst_port};
    const std::pair ends{std::min(from, to), std::max(from, to)};
    if (packet.content == Content::tcp) return connections_.contains(ends) ? Content::iwarp : Content::tcp;
    if (connections_.size() < kMaxConnections) connections_.insert(ends);
    return Content::iwarp;
  }

 private:
  using End = std::pair<Address, std::uint16_t>;
  static constexpr std::size_t kMaxConnections = 65'536;

  std::set<std::pair<End, End>> connections_;
};

}  // namespace fabscope::packets
