// Omni-Path's enumerated values.
#pragma once

#include "wire/sa_records.h"

namespace fabscope::wire::opa {

inline constexpr std::uint8_t kAdapter = 1;
inline constexpr std::uint8_t kSwitchNode = 2;

inline constexpr std::uint32_t kFirstMulticastLid = 0xf000'0000;

inline constexpr auto kWidths = std::to_array<Code>({{1, "1X"}, {2, "2X"}, {4, "3X"}, {8, "4X"}});
inline constexpr auto kSpeeds = std::to_array<Code>({{1, "12.5G"}, {2, "25G"}, {4, "50G"}, {8, "100G"}});

/// InfiniBand's rate codes, of which Omni-Path gives four a slower meaning.
inline constexpr auto kRateBits = [] {
  auto codes = ib::kRateBits;
  for (const Code slower : {Code{11, "12.5e9"}, Code{7, "37.5e9"}, Code{12, "50e9"}, Code{9, "75e9"}})
    *std::ranges::find(codes, slower.value, &Code::value) = slower;
  return codes;
}();

inline constexpr auto kPhysicalStates = std::to_array<Code>({{2, "polling"},
                                                             {3, "disabled"},
                                                             {4, "training"},
                                                             {5, "link up"},
                                                             {6, "error recovery"},
                                                             {9, "offline"},
                                                             {11, "test"}});

inline constexpr auto kPortTypes = std::to_array<Code>(
    {{1, "disconnected"}, {2, "fixed"}, {3, "variable"}, {4, "standard"}, {5, "silicon photonics"}});
inline constexpr std::uint8_t kStandardPort = 4;

inline constexpr auto kNeighborTypes = std::to_array<Code>({{0, "adapter"}, {1, "switch"}});
inline constexpr auto kCrcModes =
    std::to_array<Code>({{1, "14-bit"}, {2, "16-bit"}, {4, "48-bit"}, {8, "12-16/lane"}});
inline constexpr auto kPacketFormats = std::to_array<Code>({{1, "8B"}, {2, "9B"}, {4, "10B"}, {8, "16B"}});

inline constexpr auto kInitReasons = std::to_array<Code>({{1, "link up"},
                                                          {2, "flapping"},
                                                          {8, "outside policy"},
                                                          {9, "quarantined"},
                                                          {10, "insufficient capability"}});

inline constexpr auto kOfflineReasons = std::to_array<Code>({{1, "disconnected"},
                                                             {2, "no cable"},
                                                             {3, "not installed"},
                                                             {4, "chassis configuration"},
                                                             {6, "far end not installed"},
                                                             {8, "power policy"},
                                                             {9, "link speed policy"},
                                                             {10, "link width policy"},
                                                             {12, "switch management"},
                                                             {13, "disabled by the manager"},
                                                             {15, "transient"}});

inline constexpr auto kLinkDownReasons = std::to_array<Code>({
    {2, "bad packet length"},
    {3, "packet too long"},
    {4, "packet too short"},
    {5, "bad source LID"},
    {6, "bad destination LID"},
    {7, "bad L2"},
    {8, "bad SC"},
    {10, "bad middle or tail flit"},
    {12, "preemption error"},
    {13, "VL15 preempted"},
    {14, "bad VL marker"},
    {17, "bad head distance"},
    {18, "bad tail distance"},
    {19, "bad control distance"},
    {20, "bad credit acknowledgement"},
    {21, "unsupported VL marker"},
    {22, "bad preemption"},
    {23, "bad control flit"},
    {24, "multicast limit exceeded"},
    {32, "excessive buffer overrun"},
    {33, "unknown"},
    {35, "reboot"},
    {36, "neighbor unknown"},
    {39, "bounced by the manager"},
    {40, "speed policy"},
    {41, "width policy"},
    {49, "disconnected"},
    {50, "no cable"},
    {51, "not installed"},
    {52, "chassis configuration"},
    {54, "far end not installed"},
    {56, "power policy"},
    {57, "link speed policy"},
    {58, "link width policy"},
    {60, "switch management"},
    {61, "disabled by the manager"},
    {63, "transient"},
});

inline constexpr auto kQuarantineReasons = std::to_array<Code>({{0x1, "spoofed GUID or type"},
                                                                {0x2, "unexpected node GUID"},
                                                                {0x4, "unexpected description"},
                                                                {0x8, "unexpected port GUID"},
                                                                {0x10, "undefined link"},
                                                                {0x20, "too few VLs"},
                                                                {0x40, "MTU too small"},
                                                                {0x80, "bad packet formats"},
                                                                {0x100, "maximum LID too low"}});

}  // namespace fabscope::wire::opa
