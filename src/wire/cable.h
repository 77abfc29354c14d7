// What a cable's memory says of it: the upper half of page 0, in SFF-8636 (QSFP) or CMIS (QSFP-DD and OSFP).
#pragma once

#include <optional>
#include <string>

#include "wire/field.h"

namespace fabscope::wire {

inline constexpr unsigned kCableDeviceAddress = 0x50;
inline constexpr unsigned kCablePageAddress = 128;
inline constexpr unsigned kCablePageSize = 128;
/// As far as the last checksum.
inline constexpr unsigned kCableLabelSize = 96;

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

// Offsets are from `kCablePageAddress`.
inline constexpr std::array kSff8636Fields{text("serial_number", 68, 16),
                                           text("vendor", 20, 16),
                                           hex("vendor_oui", 37, 24),
                                           text("part_number", 40, 16),
                                           text("revision", 56, 2),
                                           text("date_code", 84, 8),
                                           dec("technology", 19, 4).meaning(kTechnologies),
                                           dec("connector", 2, 8).meaning(kConnectors),
                                           dec("length_code", 18, 8),
                                           dec("power_class_low", 1, 2),
                                           dec("power_class_high", {1, 6}, 2),
                                           dec("bit_rate_low", 12, 8),
                                           dec("bit_rate_high", 94, 8),
                                           hex("base_checksum", 63, 8),
                                           hex("extended_checksum", 95, 8),
                                           raw("page", 0, kCablePageSize)};
inline constexpr std::array kCmisFields{text("serial_number", 38, 16),
                                        text("vendor", 1, 16),
                                        hex("vendor_oui", 17, 24),
                                        text("part_number", 20, 16),
                                        text("revision", 36, 2),
                                        text("date_code", 54, 8),
                                        dec("technology", 84, 8).meaning(kTechnologies),
                                        dec("connector", 75, 8).meaning(kConnectors),
                                        dec("length_code", 74, 8),
                                        dec("max_power_quarter_watts", 73, 8),
                                        raw("page", 0, kCablePageSize)};

/// What the field "length_code" stands for.
double cable_meters(std::uint64_t length_code, bool is_cmis);

struct CableLabel {
  std::string vendor;
  std::string part_number;
  std::string serial_number;
  std::optional<double> length_meters;  ///< nothing for a transceiver whose fibre can be unplugged
  std::uint8_t technology = kOtherTechnology;
  bool is_cmis = false;
};

/// `page` begins at `kCablePageAddress`. Nothing unless it is of a known kind and its checksums are right.
std::optional<CableLabel> read_cable_page(Bytes page);

}  // namespace fabscope::wire
