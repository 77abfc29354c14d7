#include "packets/view/summary.h"

#include "packets/view/ucx_trace.h"
#include "wire/cm.h"
#include "wire/link.h"

namespace fabscope::packets {
namespace {

constexpr unsigned kQpDigits = 6;

void append_code(TextBuffer& out, std::span<const wire::Code> codes, std::uint64_t value,
                 std::string_view unknown) {
  const std::string_view name = wire::name_of(codes, value);
  if (name.empty()) out << unknown << ' ' << Hex{value, 2};
  out << name;
}

void append_answer(TextBuffer& out, wire::View<wire::kAeth> aeth) {
  constexpr std::uint8_t kCreditsNotGiven = 31;
  const wire::Syndrome syndrome{aeth.get<"syndrome">()};
  switch (syndrome.answer()) {
    case wire::Answer::ack:
      out << " ACK";
      if (syndrome.detail() != kCreditsNotGiven) out << " credit code " << syndrome.detail();
      break;
    case wire::Answer::rnr_nak:
      out << " RNR NAK (wait " << readable(wire::rnr_wait(syndrome.detail())) << ')';
      break;
    case wire::Answer::nak:
      out << " NAK (";
      append_code(out, wire::kNakCodes, syndrome.detail(), "code");
      out << ')';
      break;
    case wire::Answer::reserved: out << " reserved syndrome " << Hex{syndrome.value, 2}; break;
  }
  out << " msn " << aeth.get<"msn">();
}

void append_extensions(TextBuffer& out, const Packet& packet) {
  if (packet.opcode->has(wire::extension::kXrceth)) {
    if (const auto xrceth = wire::View<wire::kXrceth>::of(packet.extensions))
      out << " srq " << Hex{xrceth->get<"srq">(), kQpDigits};
  }
  if (const auto deth = deth_of(packet)) out << " from qp " << Hex{deth->get<"srcqp">(), kQpDigits};
  if (const auto reth = reth_of(packet)) {
    out << " va " << Hex{reth->get<"va">()} << " rkey " << Hex{reth->get<"r_key">()} << " dmalen "
        << reth->get<"dmalen">();
  }
  if (const auto atomic = atomic_eth_of(packet)) {
    out << " va " << Hex{atomic->get<"va">()} << " rkey " << Hex{atomic->get<"r_key">()} << " data "
        << atomic->get<"swapdt">() << " compare " << atomic->get<"cmpdt">();
  }
  if (const auto aeth = aeth_of(packet)) append_answer(out, *aeth);
  if (!packet.has_extensions()) return;

  // An opcode has at most one of these, as its last header.
  const auto last = [&]<typename T>(T) {
    return load<T>(packet.extensions.last(sizeof(T)).data(), std::endian::big);
  };
  if (packet.opcode->has(wire::extension::kAtomicAckEth)) out << " original " << last(std::uint64_t());
  if (packet.opcode->has(wire::extension::kImmediate)) out << " imm " << Hex{last(std::uint32_t()), 8};
  if (packet.opcode->has(wire::extension::kIeth)) out << " invalidate " << Hex{last(std::uint32_t())};
}

void append_connection_details(TextBuffer& out, const MadView& mad) {
  const auto request = wire::View<wire::kCmRequest>::of(mad.data);
  const auto reply = wire::View<wire::kCmReply>::of(mad.data);
  const auto reject = wire::View<wire::kCmReject>::of(mad.data);
  const std::uint16_t message = mad.header.get<"attributeid">();
  if (message == wire::cm_message::kRequest && request) {
    const auto port = wire::ip_service_port(request->get<"serviceid">());
    if (port) out << " port " << *port;
    if (!port) out << " service " << Hex{request->get<"serviceid">(), 16};
    out << " qp " << Hex{request->get<"localqpn">(), kQpDigits} << " psn " << request->get<"startpsn">()
        << " mtu ";
    append_code(out, wire::kMtuCodes, request->get<"pppmtu">(), "code");
  } else if (message == wire::cm_message::kReply && reply) {
    out << " qp " << Hex{reply->get<"localqpn">(), kQpDigits} << " psn " << reply->get<"startpsn">();
  } else if (message == wire::cm_message::kReject && reject) {
    out << " reason " << reject->get<"reason">() << " (";
    append_code(out, wire::kRejectReasons, reject->get<"reason">(), "code");
    out << ')';
  }
}

void append_mad(TextBuffer& out, const MadView& mad) {
  const std::uint8_t mad_class = mad.header.get<"mgmtclass">();
  out << "  ";
  append_code(out, wire::kMadClasses, mad_class, "MAD class");
  if (mad_class != wire::mad_class::kConnection) {
    out << ' ';
    append_code(out, wire::kMadMethods, mad.header.get<"method">(), "method");
  }
  if (mad.attribute != nullptr) out << ' ' << mad.attribute->name;
  if (mad.attribute == nullptr) out << " attribute " << Hex{mad.header.get<"attributeid">(), 4};
  if (mad_class == wire::mad_class::kConnection) append_connection_details(out, mad);

  // The top bit of a directed SMP's status is its direction.
  const unsigned status =
      mad.header.get<"status">() & (mad_class == wire::mad_class::kDirectedSubnet ? 0x7fffU : 0xffffU);
  if (status != 0) out << " status " << Hex{status, 4};
}

void append_transport(TextBuffer& out, const Decoded& decoded) {
  const Packet& packet = decoded.packet;
  const wire::Opcode& opcode = *packet.opcode;
  if (opcode.operation == wire::Operation::cnp) {
    out << "CNP qp " << Hex{packet.dest_qp, kQpDigits};
    return;
  }
  out << wire::name_of(opcode.service) << ' ' << opcode.name << " qp " << Hex{packet.dest_qp, kQpDigits}
      << " psn " << packet.psn.value();
  if (packet.ack_requested) out << " ackreq";
  append_extensions(out, packet);
  if (packet.payload_length > 0) out << " len " << packet.payload_length;
  if (packet.congestion_marked) out << " CE";
  if (packet.congestion_echo) out << " BECN";

  if (decoded.mad) append_mad(out, *decoded.mad);
  if (decoded.ucx_ud) append_trace(out << "  UCX", *decoded.ucx_ud);
  if (decoded.ucx_rc) append_trace(out << "  UCX", *decoded.ucx_rc);
}

void append_pause(TextBuffer& out, const Packet& packet) {
  out << "pause";
  wire::for_each_pause(packet.payload, [&](std::optional<unsigned> priority, std::uint16_t quanta) {
    if (priority) out << " priority " << *priority;
    if (quanta == 0) out << " resume";
    if (quanta != 0) out << " for " << quanta << " quanta";
  });
}

}  // namespace

void append_description(TextBuffer& out, const Decoded& decoded) {
  const Packet& packet = decoded.packet;
  if (packet.has_transport()) {
    append_transport(out, decoded);
  } else if (packet.status == Status::unknown_opcode) {
    out << "unknown opcode " << Hex{packet.opcode_number, 2} << " qp " << Hex{packet.dest_qp, kQpDigits}
        << " psn " << packet.psn.value();
  } else if (packet.content == Content::pause) {
    append_pause(out, packet);
  } else {
    out << name_of(packet.content);
    if (packet.content != Content::rdma && packet.dst_port != 0)
      out << ' ' << packet.src_port << " > " << packet.dst_port;
    out << ", " << packet.length << " bytes";
  }

  if (packet.is_sample()) out << " [sampled 1 in " << packet.sampling_rate << ']';
  if (packet.status == Status::cut) {
    const bool by_switch = packet.is_sample() || packet.captured == packet.length;
    out << " [cut by " << (by_switch ? "a switch" : "the snap length") << " in: " << packet.problem << ']';
  }
  if (packet.status == Status::malformed) out << " [malformed: " << packet.problem << ']';
  if (packet.icrc == Checksum::bad) out << " [bad ICRC]";
  if (packet.vcrc == Checksum::bad) out << " [bad VCRC]";
}

void append_summary(TextBuffer& out, const Decoded& decoded) {
  const Packet& packet = decoded.packet;
  out << packet.frame << ' ';
  out.seconds(decoded.since_first.count());
  out << ' ';
  if (packet.src.is_set()) {
    packet.src.append_to(out);
    out << " > ";
    packet.dst.append_to(out);
    out << ' ';
  }
  append_description(out, decoded);
}

}  // namespace fabscope::packets
