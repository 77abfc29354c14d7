#include "wire/cable.h"

#include <array>
#include <numeric>

#include "base/text.h"

namespace fabscope::wire {

std::optional<CableLabel> read_cable_page(Bytes page) {
  if (page.size() < kCablePageSize) return std::nullopt;
  const auto byte = [&](std::size_t address) { return page[address - kCablePageAddress]; };
  const auto words = [&](std::size_t address) {
    return std::string(trimmed(padded_text(page.subspan(address - kCablePageAddress, 16))));
  };
  const auto adds_up = [&](std::size_t first, std::size_t checksum) {
    const Bytes covered = page.subspan(first - kCablePageAddress, checksum - first);
    return std::accumulate(covered.begin(), covered.end(), 0U) % 256 == byte(checksum);
  };
  const auto length = [](double meters) { return meters > 0 ? std::optional(meters) : std::nullopt; };

  // The identifiers of SFF-8024.
  const unsigned kind = byte(128);
  if ((kind == 0x0c || kind == 0x0d || kind == 0x11) && adds_up(128, 191) && adds_up(192, 223)) {
    constexpr unsigned kNoSeparableConnector = 0x23;
    constexpr unsigned kCopperPigtail = 0x21;
    const bool fixed = byte(130) == kNoSeparableConnector || byte(130) == kCopperPigtail;
    return CableLabel{words(148), words(168), words(196), length(fixed ? byte(146) : 0)};
  }
  if ((kind == 0x18 || kind == 0x19 || kind == 0x1e) && adds_up(128, 222)) {
    constexpr std::array kTenthsOfMeters{1, 10, 100, 1000};
    return CableLabel{words(129), words(148), words(166),
                      length(kTenthsOfMeters.at(byte(202) >> 6U) * (byte(202) & 0x3f) / 10.0)};
  }
  return std::nullopt;
}

}  // namespace fabscope::wire
