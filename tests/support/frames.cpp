#include "support/frames.h"

#include <string>

#include "wire/crc.h"
#include "wire/link.h"
#include "wire/opcode.h"

namespace fabscope::test {

Buffer header(const wire::Layout& layout,
              std::initializer_list<std::pair<std::string_view, std::uint64_t>> values) {
  Buffer bytes(layout.size);
  for (const auto& [name, value] : values) wire::write_number(layout[name], layout.order, bytes, value);
  return bytes;
}

Buffer joined(std::initializer_list<Buffer> parts) {
  Buffer whole;
  for (const Buffer& part : parts) std::ranges::copy(part, std::back_inserter(whole));
  return whole;
}

Buffer from_hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  Buffer bytes;
  for (std::size_t at = 0; at < packed.size(); at += 2)
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(packed.substr(at, 2), nullptr, 16)));
  return bytes;
}

namespace {

Buffer extensions_of(const Roce& packet) {
  const wire::Opcode& opcode = wire::kOpcodes.at(packet.opcode);
  Buffer bytes(opcode.extension_size);
  const auto put = [&](const Buffer& part, std::size_t offset) {
    std::ranges::copy(part, &bytes.at(offset));
  };
  if (opcode.has(wire::extension::kDeth))
    put(header(wire::kDeth, {{"q_key", packet.q_key}, {"srcqp", packet.src_qp}}), 0);
  if (opcode.has(wire::extension::kAeth))
    put(header(wire::kAeth, {{"syndrome", packet.syndrome}, {"msn", packet.msn}}), 0);
  if (opcode.has(wire::extension::kReth)) {
    put(header(wire::kReth, {{"va", 0x7f0000001000}, {"r_key", 0x1234}, {"dmalen", packet.dma_length}}),
        opcode.target_offset);
  }
  return bytes;
}

}  // namespace

Buffer frame_of(const Roce& packet) {
  constexpr std::uint32_t kNetwork = 0x0a000000;
  constexpr std::uint64_t kLocalMac = 0x020000000000;
  Buffer body =
      joined({extensions_of(packet), packet.payload.empty() ? Buffer(packet.size) : packet.payload});
  const std::size_t padding = (4 - (body.size() % 4)) % 4;
  body.resize(body.size() + padding + wire::kIcrc.size);
  const std::size_t udp_length = wire::kUdp.size + wire::kBth.size + body.size();

  Buffer frame = joined({
      header(wire::kEthernet, {{"dst", kLocalMac + packet.dst},
                               {"src", kLocalMac + packet.src},
                               {"type", wire::ether_type::kIpv4}}),
      header(wire::kIpv4, {{"version", 4},
                           {"hdr_words", 5},
                           {"dsfield.ecn", packet.ecn},
                           {"len", wire::kIpv4.size + udp_length},
                           {"flags.df", 1},
                           {"ttl", packet.ttl},
                           {"proto", wire::ip_protocol::kUdp},
                           {"src", kNetwork + packet.src},
                           {"dst", kNetwork + packet.dst}}),
      header(wire::kUdp, {{"srcport", packet.port}, {"dstport", wire::kRocePort}, {"length", udp_length}}),
      header(wire::kBth, {{"opcode", packet.opcode},
                          {"padcnt", padding},
                          {"p_key", 0xffff},
                          {"destqp", packet.qp},
                          {"a", packet.ack_request ? 1 : 0},
                          {"psn", packet.psn}}),
      body,
  });
  const MutableBytes icrc = MutableBytes(frame).last(wire::kIcrc.size);
  const Bytes covered(&frame[wire::kEthernet.size], icrc.data());
  put_bytes(icrc.data(),
            wire::invariant_crc(wire::Framing::roce_ipv4, covered, wire::kIpv4.size + wire::kUdp.size),
            std::endian::little);
  return frame;
}

}  // namespace fabscope::test
