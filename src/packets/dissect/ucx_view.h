// UCX's headers in a packet.
#pragma once

#include "packets/dissect/packet.h"
#include "wire/ucp.h"
#include "wire/ucx.h"

namespace fabscope::packets {

/// The active message of either transport: a handler, and what it is given.
struct ActiveMessage {
  /// Null unless the handler is one of UCP's and the message is long enough to be.
  [[nodiscard]] const wire::UcpHandler* ucp_handler() const;
  /// The application's bytes in this packet, if the handler takes any.
  [[nodiscard]] std::optional<std::uint32_t> data_length() const;

  std::uint8_t id = 0;
  Bytes body;                ///< as much as was captured
  std::uint32_t length = 0;  ///< on the wire
  bool ends_here = true;     ///< false for the first of several RC packets
};

/// A packet of UCX's UD transport.
struct UcxUdView {
  /// Nothing if the packet lacks UCX's Q_Key, or a whole header.
  static std::optional<UcxUdView> of(const Packet& packet) {
    const auto deth = packet.has_transport() ? deth_of(packet) : std::nullopt;
    const auto header = wire::View<wire::kUcx>::of(packet.payload);
    if (!deth || deth->get<"q_key">() != wire::kUcxQkey || !header) return std::nullopt;
    return UcxUdView{packet.payload, *header, wire::ucx_kind(packet.payload),
                     packet.payload.subspan(wire::kUcx.size),
                     static_cast<std::uint32_t>(packet.payload_length - wire::kUcx.size)};
  }

  /// Whether the packet is UCX's, and the snap length ends inside its header.
  static bool is_cut(const Packet& packet) {
    const auto deth = deth_of(packet);
    return deth && deth->get<"q_key">() == wire::kUcxQkey && packet.payload.size() < wire::kUcx.size &&
           packet.payload_length >= wire::kUcx.size;
  }

  [[nodiscard]] std::optional<ActiveMessage> active_message() const;
  /// The type of a control packet, if it was captured.
  [[nodiscard]] std::optional<std::uint8_t> control_type() const;
  [[nodiscard]] wire::MaybeView<wire::kUcxCreq> request() const {
    return control_type() == wire::kUcxCreqType ? wire::View<wire::kUcxCreq>::of(body) : std::nullopt;
  }
  /// Whether it takes a PSN of its own.
  [[nodiscard]] bool has_data() const { return kind != wire::UcxKind::ack && kind != wire::UcxKind::nack; }
  void list(Layers& layers) const;

  Bytes bytes;
  wire::View<wire::kUcx> header;
  wire::UcxKind kind;
  Bytes body;                 ///< what follows the header, as much as was captured
  std::uint32_t body_length;  ///< on the wire
};

/// The start of a SEND on a queue pair that is known to be UCX's.
struct UcxRcView {
  static std::optional<UcxRcView> of(const Packet& packet);

  /// Nothing for a bare credit grant.
  [[nodiscard]] std::optional<ActiveMessage> active_message() const;
  void list(Layers& layers) const;

  Bytes bytes;
  wire::View<wire::kUcxRc> header;
  std::uint32_t length;
  bool ends_here;
};

}  // namespace fabscope::packets
