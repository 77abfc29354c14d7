// Where a module's memory has its monitors and their limits, in SFF-8636 and in CMIS.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace fabscope::wire {

/// Addresses under 128 are the same in every page, and are asked for in page 0.
struct MemoryRange {
  std::uint8_t page = 0;
  std::uint8_t address = 0;
  std::uint8_t size = 0;
};

/// Each value has two bytes. The limits are the high and low alarm, then the high and low warning.
struct MonitorPlace {
  MemoryRange values;
  MemoryRange limits;
};

struct MonitorMap {
  /// In 1/256 C with a sign, 100 uV, 2 uA, and 0.1 uW.
  MonitorPlace temperature, voltage, bias, rx_power, tx_power;
  /// Bits of `kModuleStatus`: the module has only page 0; its monitors have no values yet.
  std::uint8_t flat_memory = 0;
  std::uint8_t not_ready = 0;
  /// What to read, in this order. It leaves out the latched flags, which reading would clear.
  std::span<const MemoryRange> ranges;
};

inline constexpr MemoryRange kModuleStatus{0, 2, 1};
/// In CMIS. Bits 0 to 2 say whether bias, sent and received power are measured, and the bias is doubled as
/// often as bits 3 and 4 say.
inline constexpr MemoryRange kCmisLaneMonitors{1, 160, 1};

inline constexpr auto kSff8636Ranges =
    std::to_array<MemoryRange>({kModuleStatus, {0, 22, 36}, {3, 128, 24}, {3, 176, 24}});
inline constexpr MonitorMap kSff8636Monitors{.temperature = {{0, 22, 2}, {3, 128, 8}},
                                             .voltage = {{0, 26, 2}, {3, 144, 8}},
                                             .bias = {{0, 42, 8}, {3, 184, 8}},
                                             .rx_power = {{0, 34, 8}, {3, 176, 8}},
                                             .tx_power = {{0, 50, 8}, {3, 192, 8}},
                                             .flat_memory = 0x04,
                                             .not_ready = 0x01,
                                             .ranges = kSff8636Ranges};

inline constexpr auto kCmisRanges = std::to_array<MemoryRange>(
    {kModuleStatus, {0, 14, 4}, {2, 128, 16}, {2, 176, 24}, kCmisLaneMonitors, {0x11, 154, 48}});
inline constexpr MonitorMap kCmisMonitors{.temperature = {{0, 14, 2}, {2, 128, 8}},
                                          .voltage = {{0, 16, 2}, {2, 136, 8}},
                                          .bias = {{0x11, 170, 16}, {2, 184, 8}},
                                          .rx_power = {{0x11, 186, 16}, {2, 192, 8}},
                                          .tx_power = {{0x11, 154, 16}, {2, 176, 8}},
                                          .flat_memory = 0x80,
                                          .ranges = kCmisRanges};

}  // namespace fabscope::wire
