#include "capture/sniffer/frames.h"

#include "wire/link.h"
#include "wire/transport.h"

namespace fabscope::capture {

void decapsulate(packets::Record& record) {
  constexpr std::uint16_t kMirrorEtherType = 0x1123;
  constexpr std::size_t kEtherTypeOffset = 10;
  // An LRH, a raw header and four bytes of the mirror's own go before it, and a second VCRC after.
  constexpr std::size_t kFront = 16;
  constexpr std::size_t kOverhead = kFront + wire::kVcrc.size;
  const auto lrh = wire::View<wire::kLrh>::of(record.data);
  if (record.link_type != wire::link_type::kInfiniband || record.data.size() <= kOverhead || !lrh ||
      lrh->get<"lnh">() != 0 ||
      load<std::uint16_t>(&record.data[kEtherTypeOffset], std::endian::big) != kMirrorEtherType) {
    return;
  }
  record.data = record.data.subspan(kFront, record.data.size() - kOverhead);
  record.length = static_cast<std::uint32_t>(record.data.size());
  record.interface = 1;
}

bool DirectionFilter::passes(const packets::Record& record) const {
  constexpr std::uint16_t kPermissiveLid = 0xffff;
  if (direction == Direction::both) return true;
  bool is_ours = false;
  if (record.link_type == wire::link_type::kEthernet) {
    const auto header = wire::View<wire::kEthernet>::of(record.data);
    is_ours = header && header->get<"src">() == own_address;
  } else if (const auto lrh = wire::View<wire::kLrh>::of(record.data)) {
    const std::uint64_t source = lrh->get<"slid">();
    if (source == kPermissiveLid) return true;
    is_ours = source >> lid_mask_bits == own_address >> lid_mask_bits;
  }
  return is_ours == (direction == Direction::sent);
}

}  // namespace fabscope::capture
