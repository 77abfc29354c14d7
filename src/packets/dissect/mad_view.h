// The management datagram in a packet.
#pragma once

#include "packets/dissect/packet.h"
#include "wire/mad.h"

namespace fabscope::packets {

/// Whether a packet that `has_transport` goes to or comes from a management queue pair.
inline bool carries_mad(const Packet& packet) {
  const auto deth = deth_of(packet);
  return deth &&
         (packet.dest_qp <= 1 || (deth->get<"srcqp">() <= 1 && packet.payload_length == wire::kMadSize));
}

struct MadView {
  /// Nothing if the packet holds no MAD, or less than its common header.
  static std::optional<MadView> of(const Packet& packet);

  /// Appends the MAD's headers and attribute, as far as they were captured.
  void list(Layers& layers) const;

  Bytes bytes;
  wire::View<wire::kMad> header;
  const wire::MadClass* mad_class = nullptr;   ///< null if unknown
  const wire::Attribute* attribute = nullptr;  ///< null if unknown
  Bytes data;                                  ///< the attribute, if the MAD holds its start
};

}  // namespace fabscope::packets
