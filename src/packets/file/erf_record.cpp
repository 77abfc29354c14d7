#include "packets/file/erf_record.h"

namespace fabscope::packets {
namespace {

template <wire::Literal Name, std::unsigned_integral T>
void set_erf_field(std::uint8_t* header, T value) {
  constexpr wire::Field kField = wire::kErf[Name.view()];
  static_assert(kField.end() - (kField.offset / 8) == sizeof(T));
  put_bytes(header + (kField.offset / 8), value, wire::kErf.order);
}

}  // namespace

ErfHeader::ErfHeader(const Record& packet, std::uint16_t lost)
    : size_(packet.link_type == wire::link_type::kEthernet ? kLongest : wire::kErf.size) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  constexpr unsigned kPortMask = 3;
  const auto time = static_cast<std::uint64_t>(packet.time.time_since_epoch().count());
  const std::uint64_t fraction = ((time % kSecond << 32) + (kSecond / 2)) / kSecond;
  std::uint8_t* header = bytes_.data();
  put_bytes(header, (time / kSecond << 32) + fraction, std::endian::little);
  set_erf_field<"types.type">(header, size_ == kLongest ? wire::kErfEthernet : wire::kErfInfiniband);
  set_erf_field<"flags">(
      header, static_cast<std::uint8_t>(wire::kErfVariableLength | (packet.interface & kPortMask)));
  set_erf_field<"rlen">(header, static_cast<std::uint16_t>(size_ + packet.data.size()));
  set_erf_field<"lctr">(header, lost);
  set_erf_field<"wlen">(header,
                        static_cast<std::uint16_t>(std::min<std::uint32_t>(packet.length, UINT16_MAX)));
}

std::optional<ErfContent> unwrap_erf(Bytes record) {
  const auto header = wire::View<wire::kErf>::of(record);
  if (!header) return std::nullopt;
  const std::uint8_t type = header->get<"types.type">();
  if (type != wire::kErfEthernet && type != wire::kErfInfiniband) return std::nullopt;

  std::size_t start = wire::kErf.size;
  for (bool more = header->get<"types.ext_header">() != 0; more; start += wire::kErfExtensionSize) {
    if (start >= record.size()) return std::nullopt;
    more = (record[start] & 0x80) != 0;
  }
  if (type == wire::kErfEthernet) start += wire::kErfEthernetPadding;
  const std::uint16_t length = header->get<"wlen">();
  if (start > record.size() || length == 0) return std::nullopt;
  return ErfContent{{wire::erf_time(record), up_to(record.subspan(start), length), length,
                     type == wire::kErfEthernet ? wire::link_type::kEthernet : wire::link_type::kInfiniband,
                     header->get<"flags.cap">()},
                    header->get<"lctr">()};
}

}  // namespace fabscope::packets
