// Omni-Path's CableInfoRecord: the page of a cable's memory that says what the cable is.
#pragma once

#include <vector>

#include "wire/opa/port_record.h"

namespace fabscope::wire::opa {

inline constexpr unsigned kCablePageAddress = 128;
inline constexpr unsigned kCablePageSize = 128;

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
inline constexpr RecordType kCableParts{.addressee = Addressee::omni_path_sa,
                                        .attribute = 0x88,
                                        .layout = &kCablePart,
                                        .selectors = kByLidAndPort,
                                        .presets = kCablePresets};

inline constexpr std::uint8_t kQsfpDd = 0x18;
inline constexpr std::uint8_t kAttachedCable = 0x23;
inline constexpr auto kModules =
    std::to_array<Code>({{0x0c, "QSFP"}, {0x0d, "QSFP+"}, {0x11, "QSFP28"}, {kQsfpDd, "QSFP-DD"}});
inline constexpr auto kConnectors = std::to_array<Code>(
    {{0x0c, "MPO 1x12"}, {0x0d, "MPO 2x16"}, {kAttachedCable, "No separable connector"}, {0x24, "MXC 2x16"}});
inline constexpr std::uint8_t kOtherTechnology = 8;
inline constexpr std::uint8_t kFirstCopperTechnology = 10;
inline constexpr auto kTechnologies = std::to_array<Code>({
    {0, "850nm VCSEL"},
    {1, "1310nm VCSEL"},
    {2, "1550nm VCSEL"},
    {3, "1310nm FP"},
    {4, "1310nm DFB"},
    {5, "1550nm DFB"},
    {6, "1310nm EML"},
    {7, "1550nm EML"},
    {kOtherTechnology, "Other/Undefined"},
    {9, "1490nm DFB"},
    {10, "Passive copper cable"},
    {11, "Equalized passive copper cable"},
    {12, "Active copper cable, TX and RX repeaters"},
    {13, "Active copper cable, RX repeaters"},
    {14, "Active copper cable, TX repeaters"},
    {15, "Linear active copper cable"},
});

// A whole page, after the header of its first half.
inline constexpr std::array kCableHeadFields{kLid, kPortNumber, kCablePart["port_type"],
                                             dec("module", 8, 8).meaning(kModules)};
inline constexpr auto kCableFields = joined(
    kCableHeadFields,
    placed(std::array{text("serial_number", 68, 16), text("vendor", 20, 16), hex("vendor_oui", 37, 24),
                      text("part_number", 40, 16), text("revision", 56, 2), text("date_code", 84, 8),
                      dec("technology", 19, 4).meaning(kTechnologies),
                      dec("connector", 2, 8).meaning(kConnectors), dec("length_code", 18, 8),
                      dec("power_class_low", 1, 2), dec("power_class_high", {1, 6}, 2),
                      dec("bit_rate_low", 12, 8), dec("bit_rate_high", 94, 8), hex("base_checksum", 63, 8),
                      hex("extended_checksum", 95, 8), raw("page", 0, kCablePageSize)},
           8));
inline constexpr Layout kCable{"CableInfoRecord", "", 8 + kCablePageSize, kCableFields};
inline constexpr auto kDoubleDensityCableFields =
    joined(kCableHeadFields,
           placed(std::array{text("serial_number", 38, 16), text("vendor", 1, 16), hex("vendor_oui", 17, 24),
                             text("part_number", 20, 16), text("revision", 36, 2), text("date_code", 54, 8),
                             dec("technology", 84, 8).meaning(kTechnologies),
                             dec("connector", 75, 8).meaning(kConnectors), dec("length_code", 74, 8),
                             dec("max_power_quarter_watts", 73, 8), raw("page", 0, kCablePageSize)},
                  8));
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
