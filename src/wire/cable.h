// What a cable's memory says of it: the upper half of page 0, in SFF-8636 (QSFP) or CMIS (QSFP-DD and OSFP).
#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

namespace fabscope::wire {

inline constexpr unsigned kCableDeviceAddress = 0x50;
inline constexpr std::size_t kCablePageAddress = 128;
/// As far as the last checksum.
inline constexpr std::size_t kCablePageSize = 96;

struct CableLabel {
  std::string vendor;
  std::string part_number;
  std::string serial_number;
  std::optional<double> length_meters;  ///< nothing for a transceiver whose fibre can be unplugged
};

/// `page` begins at `kCablePageAddress`. Nothing unless it is of a known kind and its checksums are right.
std::optional<CableLabel> read_cable_page(Bytes page);

}  // namespace fabscope::wire
