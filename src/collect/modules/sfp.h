// What the memory of an SFP module says, by SFF-8472.
#pragma once

#include "base/bytes.h"
#include "model/physical_layer.h"

namespace fabscope::modules {

/// The first byte of its memory.
inline constexpr std::uint8_t kSfpIdentifier = 0x03;
/// From address 0 of the device that every module has.
inline constexpr std::uint8_t kSfpLabelSize = 96;
/// The second device on its bus, and how much of that to read: up to the status, and not the flags after it.
inline constexpr std::uint8_t kSfpMonitorDevice = 0x51;
inline constexpr std::uint8_t kSfpMonitorSize = 111;

/// Nothing unless the checksums hold.
std::optional<model::CableIdentity> sfp_identity(Bytes label);

/// False also for a module whose values the host would have to calibrate.
bool has_sfp_monitors(Bytes label);

model::ModuleReadings sfp_readings(Bytes monitors);

}  // namespace fabscope::modules
