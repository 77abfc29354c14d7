#include "wire/opa/cable.h"

namespace fabscope::wire::opa {

std::vector<CablePage> CablePage::join(std::span<const View<kCablePart>> parts) {
  constexpr unsigned kHalf = kCablePageSize / 2;
  constexpr std::size_t kHead = kCable.size - kCablePageSize;
  std::vector<CablePage> pages;
  for (const View<kCablePart> part : parts) {
    const unsigned address = part.get<"address">();
    const unsigned half = address == kCablePageAddress ? 0 : 1;
    if (address != kCablePageAddress + (half * kHalf) || part.get<"last_byte">() != kHalf - 1) continue;

    const bool continues = !pages.empty() && !pages.back().has_half(half) &&
                           pages.back().number("lid") == part.get<"lid">() &&
                           pages.back().number("port") == part.get<"port">();
    if (!continues) std::ranges::copy(part.bytes().first(kHead), pages.emplace_back().bytes_.begin());
    std::ranges::copy(part.get<"data">(), pages.back().bytes_.begin() + kHead + (std::size_t{half} * kHalf));
    pages.back().halves_.at(half) = true;
  }
  return pages;
}

std::uint64_t CablePage::number(std::string_view field) const {
  return read_number(layout()[field], std::endian::big, bytes_);
}

std::string_view CablePage::text(std::string_view field) const {
  const std::string_view padded = padded_text(read_bytes(layout()[field], bytes_));
  return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

std::optional<double> CablePage::meters() const {
  const std::uint64_t technology = number("technology");
  const std::uint64_t code = number("length_code");
  const bool attached = technology >= kFirstCopperTechnology ||
                        (technology != kOtherTechnology && number("connector") == kAttachedCable);
  if (!attached || code == 0) return std::nullopt;
  return cable_meters(code, &layout() != &kCable);
}

}  // namespace fabscope::wire::opa
