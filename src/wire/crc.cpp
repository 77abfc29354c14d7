#include "wire/crc.h"

#include <isa-l/crc.h>

#include <array>

#include "wire/transport.h"

namespace fabscope::wire {
namespace {

/// The CRC-32 of eight bytes of ones, which stand for the LRH wherever a router may replace it.
constexpr std::uint32_t kMaskedLrhCrc = 0x2144df1c;

constexpr std::size_t kSlices = 8;
using CrcTables = std::array<std::array<std::uint16_t, 256>, kSlices>;

/// Table `n` gives the effect of a byte that `n` more bytes follow.
constexpr CrcTables variant_tables() {
  constexpr unsigned kReflectedPolynomial = 0xd008;  // x^16 + x^12 + x^3 + x + 1
  CrcTables tables{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kReflectedPolynomial);
      table[byte] = static_cast<std::uint16_t>(crc);
    }
  }
  return tables;
}

}  // namespace

std::uint32_t invariant_crc(Framing framing, Bytes packet, std::size_t bth_offset) {
  // Fields that may change on the way count as all ones, so the headers are summed from a copy.
  // The copy is long enough to take a small packet in one call.
  std::array<std::uint8_t, 128> head;  // NOLINT(*-member-init): only what is copied is read
  static_assert(head.size() >= kLongestRouting + kBth.size);
  const Bytes start = up_to(packet, head.size());
  std::ranges::copy(start, head.begin());

  switch (framing) {
    case Framing::local: head[0] |= 0xf0; break;  // virtual lane
    case Framing::roce_ipv4:
      head[1] = head[8] = head[10] = head[11] = 0xff;  // type of service, TTL, checksum
      break;
    case Framing::global:
    case Framing::roce_ipv6:
      head[0] |= 0x0f;
      head[1] = head[2] = head[3] = head[7] = 0xff;  // traffic class, flow label, hop limit
      break;
  }
  if (framing == Framing::roce_ipv4 || framing == Framing::roce_ipv6) {
    head[bth_offset - 2] = head[bth_offset - 1] = 0xff;  // UDP checksum
  }
  head[bth_offset + 4] = 0xff;  // congestion bits

  const std::uint32_t crc =
      crc32_gzip_refl(framing == Framing::local ? 0 : kMaskedLrhCrc, head.data(), start.size());
  const Bytes rest = packet.subspan(start.size());
  return rest.empty() ? crc : crc32_gzip_refl(crc, rest.data(), rest.size());
}

std::uint16_t variant_crc(Bytes packet) {
  static constexpr CrcTables kTables = variant_tables();
  unsigned crc = 0xffff;
  for (; packet.size() >= kSlices; packet = packet.subspan(kSlices)) {
    std::uint64_t word = load<std::uint64_t>(packet.data(), std::endian::little) ^ crc;
    crc = 0;
    for (std::size_t slice = kSlices; slice > 0; word >>= 8) crc ^= kTables[--slice][word & 0xff];
  }
  for (const std::uint8_t byte : packet) crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
  return static_cast<std::uint16_t>(~crc);
}

}  // namespace fabscope::wire
