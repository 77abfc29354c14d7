// What a flow needs of an RC, UC or XRC packet. Unlike the packet, it can be kept.
#pragma once

#include "packets/flow/flow_table.h"

namespace fabscope::packets {

struct ConnectedPacket {
  ConnectedPacket(const Packet& packet, bool is_damaged)
      : when(moment_of(packet)),
        opcode(packet.opcode),
        psn(packet.psn),
        payload(packet.payload_length),
        src_port(packet.src_port),
        icrc(packet.icrc),
        marked(packet.congestion_marked),
        damaged(is_damaged) {}

  model::Moment when;
  const wire::Opcode* opcode;
  Psn psn;
  std::uint32_t payload;
  std::uint16_t src_port;
  Checksum icrc;
  bool marked;
  bool damaged;
};

struct ConnectedRequest : ConnectedPacket {
  ConnectedRequest(const Packet& packet, bool is_damaged)
      : ConnectedPacket(packet, is_damaged), ack_requested(packet.ack_requested), dscp(packet.dscp) {
    if (const auto reth = reth_of(packet))
      target = {reth->get<"va">(), reth->get<"r_key">(), reth->get<"dmalen">()};
    if (const auto atomic = atomic_eth_of(packet)) target = {atomic->get<"va">(), atomic->get<"r_key">(), 8};
  }

  bool ack_requested;
  std::uint8_t dscp;
  std::optional<model::RemoteError::Target> target;
};

struct ConnectedReply : ConnectedPacket {
  ConnectedReply(const Packet& packet, bool is_damaged)
      : ConnectedPacket(packet, is_damaged), congestion_echo(packet.congestion_echo) {
    if (const auto aeth = aeth_of(packet)) {
      has_aeth = true;
      syndrome = {aeth->get<"syndrome">()};
      msn = aeth->get<"msn">();
    }
  }

  [[nodiscard]] bool is_cnp() const { return opcode->operation == wire::Operation::cnp; }
  /// A NAK of any kind.
  [[nodiscard]] bool is_refusal() const { return syndrome.answer() != wire::Answer::ack; }
  [[nodiscard]] bool is_rnr_nak() const { return syndrome.answer() == wire::Answer::rnr_nak; }
  [[nodiscard]] bool is_sequence_nak() const {
    return syndrome.answer() == wire::Answer::nak && syndrome.detail() == wire::kNakSequenceError;
  }
  [[nodiscard]] bool asks_for_retransmission() const { return is_rnr_nak() || is_sequence_nak(); }

  bool congestion_echo;
  bool has_aeth = false;
  wire::Syndrome syndrome;  ///< that of an ACK, if there is no AETH
  std::uint32_t msn = 0;
};

}  // namespace fabscope::packets
