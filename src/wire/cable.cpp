#include "wire/cable.h"

#include <array>
#include <numeric>

#include "base/text/text.h"

namespace fabscope::wire {

double cable_meters(std::uint64_t length_code, bool is_cmis) {
  constexpr std::array<std::uint64_t, 4> kDecimeters{1, 10, 100, 1000};
  return is_cmis ? static_cast<double>((length_code & 0x3f) * kDecimeters.at(length_code >> 6)) / 10
                 : static_cast<double>(length_code);
}

std::optional<CableLabel> read_cable_page(Bytes page) {
  static constexpr Layout kSff8636{"SFF-8636", "", kCablePageSize, kSff8636Fields};
  static constexpr Layout kCmis{"CMIS", "", kCablePageSize, kCmisFields};
  constexpr unsigned kCopperPigtail = 0x21;
  if (page.size() < kCableLabelSize) return std::nullopt;
  const auto adds_up = [&](std::ptrdiff_t first, std::ptrdiff_t checksum) {
    return std::accumulate(page.begin() + first, page.begin() + checksum, 0U) % 256 == page.begin()[checksum];
  };
  // The identifiers of SFF-8024.
  const unsigned kind = page[0];
  const bool is_cmis = (kind == kQsfpDd || kind == 0x19 || kind == 0x1e) && adds_up(0, 94);
  const bool is_sff8636 = (kind == 0x0c || kind == 0x0d || kind == 0x11) && adds_up(0, 63) && adds_up(64, 95);
  if (!is_cmis && !is_sff8636) return std::nullopt;

  const Layout& layout = is_cmis ? kCmis : kSff8636;
  const auto words = [&](std::string_view field) {
    return std::string(trimmed(padded_text(read_bytes(layout[field], page))));
  };
  const auto number = [&](std::string_view field) {
    return read_number(layout[field], std::endian::big, page);
  };
  CableLabel label{words("vendor"), words("part_number"), words("serial_number")};
  label.technology = static_cast<std::uint8_t>(number("technology"));
  label.is_cmis = is_cmis;
  const double meters = cable_meters(number("length_code"), is_cmis);
  if (meters > 0 &&
      (is_cmis || number("connector") == kAttachedCable || number("connector") == kCopperPigtail))
    label.length_meters = meters;
  return label;
}

}  // namespace fabscope::wire
