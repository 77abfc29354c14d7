// Dissects from the LRH, GRH or BTH to the checksums.
#pragma once

#include "packets/dissect/cursor.h"
#include "wire/crc.h"
#include "wire/link.h"

namespace fabscope::packets {

/// A sender or sniffer that does not fill a checksum in leaves zeros.
template <std::unsigned_integral T>
Checksum verify(Bytes stored, T computed) {
  const T value = load<T>(stored.data(), std::endian::little);
  if (value == computed) return Checksum::good;
  return value == 0 ? Checksum::absent : Checksum::bad;
}

template <bool Detailed>
void list_extensions(Cursor<Detailed>& cursor, const wire::Opcode& opcode) {
  Bytes rest = cursor.rest();
  for (unsigned bit = 0; bit < wire::kExtensionLayouts.size(); ++bit) {
    if (!opcode.has(static_cast<std::uint16_t>(1U << bit)) || rest.empty()) continue;
    const wire::Layout& layout = *wire::kExtensionLayouts[bit];
    cursor.list(layout, up_to(rest, layout.size));
    if (&layout == &wire::kAeth) {
      constexpr std::array<const wire::Layout*, 4> kDetails{&wire::kAckSyndrome, &wire::kRnrSyndrome, nullptr,
                                                            &wire::kNakSyndrome};
      const wire::Layout* detail = kDetails[static_cast<std::size_t>(wire::Syndrome{rest[0]}.answer())];
      if (detail != nullptr) cursor.list(*detail, rest.first(1));
    }
    rest = after(rest, layout.size);
  }
}

/// The cursor runs from the BTH through the ICRC. `covered` is the first byte that the ICRC covers.
template <bool Detailed>
void dissect_transport(Cursor<Detailed>& cursor, wire::Framing framing, const std::uint8_t* covered) {
  Packet& packet = cursor.packet();
  packet.content = Content::rdma;
  const auto bth_offset = static_cast<std::size_t>(cursor.rest().data() - covered);
  const auto bth = cursor.template take<wire::kBth>();
  if (!bth) return;

  packet.opcode_number = bth->template get<"opcode">();
  packet.dest_qp = bth->template get<"destqp">();
  packet.psn = Psn(bth->template get<"psn">());
  packet.ack_requested = bth->template get<"a">() != 0;
  packet.congestion_marked |= bth->template get<"fecn">() != 0;
  packet.congestion_echo = bth->template get<"becn">() != 0;

  const wire::Opcode& opcode = wire::kOpcodes[packet.opcode_number];
  const Bytes rest = cursor.rest();
  const std::size_t length = cursor.length();
  const std::size_t overhead = opcode.extension_size + bth->template get<"padcnt">() + wire::kIcrc.size;
  if (length < overhead) [[unlikely]] {
    cursor.malformed("the packet is too short for its opcode");
  } else if (opcode.operation == wire::Operation::unknown) [[unlikely]] {
    packet.status = Status::unknown_opcode;
  } else {
    if constexpr (Detailed) list_extensions(cursor, opcode);
    packet.opcode = &opcode;
    packet.payload_length = static_cast<std::uint32_t>(length - overhead);
    packet.extensions = up_to(rest, opcode.extension_size);
    if (cursor.skip(opcode.extension_size, "extension headers")) {
      packet.payload = up_to(cursor.rest(), packet.payload_length);
    }
  }

  if (rest.size() == length && length >= wire::kIcrc.size && bth_offset <= wire::kLongestRouting) {
    const Bytes stored = rest.last(wire::kIcrc.size);
    cursor.list(wire::kIcrc, stored);
    packet.icrc = verify(stored, wire::invariant_crc(framing, Bytes(covered, stored.data()), bth_offset));
  }
}

/// RoCEv1 takes its addresses from the GRH. On InfiniBand the LIDs stay, since a host's packets
/// come both with and without a GRH.
template <bool Detailed>
void dissect_global(Cursor<Detailed>& cursor) {
  Packet& packet = cursor.packet();
  packet.content = Content::rdma;
  const std::uint8_t* start = cursor.rest().data();
  const auto grh = cursor.template take<wire::kGrh>();
  if (!grh) return;
  if (!packet.src.is_lid()) {
    packet.src = Address::gid(grh->template get<"sgid">());
    packet.dst = Address::gid(grh->template get<"dgid">());
    packet.congestion_marked = (grh->template get<"tclass">() & 3) == wire::kCongestionExperienced;
    packet.dscp = static_cast<std::uint8_t>(grh->template get<"tclass">() >> 2);
    cursor.expect_at_least(grh->template get<"paylen">());
  }
  if (grh->template get<"nxthdr">() != wire::kGrhNextIsBth) {
    packet.content = Content::other_infiniband;
  } else if (cursor.limit(grh->template get<"paylen">(), "the GRH's length exceeds the packet")) {
    dissect_transport(cursor, wire::Framing::global, start);
  }
}

template <bool Detailed>
void dissect_infiniband(Cursor<Detailed>& cursor) {
  Packet& packet = cursor.packet();
  packet.content = Content::rdma;
  const Bytes whole = cursor.rest();
  const auto lrh = cursor.template take<wire::kLrh>();
  if (!lrh) return;
  packet.src = Address::lid(lrh->template get<"slid">());
  packet.dst = Address::lid(lrh->template get<"dlid">());

  const std::size_t length = std::size_t{lrh->template get<"pktlen">()} * 4;
  const std::uint8_t next = lrh->template get<"lnh">();
  if (next != wire::kNextIsBth && next != wire::kNextIsGrh) {
    packet.content = Content::other_infiniband;
    return;
  }
  if (length < wire::kLrh.size) {
    cursor.malformed("the LRH's length is less than its own");
    return;
  }
  if (!cursor.limit(length - wire::kLrh.size, "the LRH's length exceeds the packet")) return;
  if (next == wire::kNextIsGrh) {
    dissect_global(cursor);
  } else {
    dissect_transport(cursor, wire::Framing::local, whole.data());
  }

  if (whole.size() >= length + wire::kVcrc.size) {
    const Bytes stored = whole.subspan(length, wire::kVcrc.size);
    cursor.list(wire::kVcrc, stored);
    packet.vcrc = verify(stored, wire::variant_crc(whole.first(length)));
  }
}

}  // namespace fabscope::packets
