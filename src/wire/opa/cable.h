// Omni-Path's CableInfoRecord: the page of a cable's memory that says what the cable is.
#pragma once

#include <vector>

#include "wire/cable.h"
#include "wire/opa/port_record.h"

namespace fabscope::wire::opa {

/// The SA sends a page in two halves.
inline constexpr std::array kCablePartFields{kLid,
                                             kPortNumber,
                                             dec("last_byte", 5, 7),
                                             dec("address", 6, 12),
                                             dec("port_type", {7, 4}, 4).meaning(kPortTypes),
                                             raw("data", 8, 64)};
inline constexpr Layout kCablePart{"CableInfoRecord", "", 72, kCablePartFields};
inline constexpr auto kCablePresets =
    std::to_array<Preset>({{"last_byte", kCablePageSize - 1, 0x4}, {"address", kCablePageAddress, 0x10}});
inline constexpr RecordType kCableParts{.recipient = Recipient::omni_path_sa,
                                        .attribute = 0x88,
                                        .layout = &kCablePart,
                                        .selectors = kByLidAndPort,
                                        .presets = kCablePresets};

// A whole page, after the header of its first half.
inline constexpr std::array kCableHeadFields{kLid, kPortNumber, kCablePart["port_type"],
                                             dec("module", 8, 8).meaning(kModules)};
inline constexpr auto kCableFields = joined(kCableHeadFields, placed(kSff8636Fields, 8));
inline constexpr Layout kCable{"CableInfoRecord", "", 8 + kCablePageSize, kCableFields};
inline constexpr auto kDoubleDensityCableFields = joined(kCableHeadFields, placed(kCmisFields, 8));
inline constexpr Layout kDoubleDensityCable{"CableInfoRecord", "", kCable.size, kDoubleDensityCableFields};

/// What the SA knows of the cable in one port.
class CablePage {
 public:
  /// Joins the halves, in the order of their ports. A half that the SA left out reads as zeros.
  static std::vector<CablePage> join(std::span<const View<kCablePart>> parts);

  [[nodiscard]] const Layout& layout() const { return bytes_[8] == kQsfpDd ? kDoubleDensityCable : kCable; }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] bool has_half(unsigned half) const { return halves_.at(half); }

  [[nodiscard]] std::uint64_t number(std::string_view field) const;
  /// Without its padding.
  [[nodiscard]] std::string_view text(std::string_view field) const;
  /// Nothing for a transceiver, which does not know its fibre.
  [[nodiscard]] std::optional<double> meters() const;

 private:
  std::array<std::uint8_t, kCable.size> bytes_{};
  std::array<bool, 2> halves_{};
};

}  // namespace fabscope::wire::opa
