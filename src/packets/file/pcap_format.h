// The numbers of the pcap and pcapng formats that reading and writing share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fabscope::packets {

namespace pcap {
inline constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
inline constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
inline constexpr std::size_t kFileHeaderSize = 24;
inline constexpr std::size_t kRecordHeaderSize = 16;
}  // namespace pcap

namespace pcapng {
inline constexpr std::uint32_t kSectionBlock = 0x0a0d0d0a;
inline constexpr std::uint32_t kInterfaceBlock = 1;
inline constexpr std::uint32_t kObsoletePacketBlock = 2;
inline constexpr std::uint32_t kSimplePacketBlock = 3;
inline constexpr std::uint32_t kStatisticsBlock = 5;
inline constexpr std::uint32_t kPacketBlock = 6;
inline constexpr std::uint32_t kByteOrderMagic = 0x1a2b3c4d;
/// A block's type, and its length before and after the body.
inline constexpr std::size_t kBlockOverhead = 12;
/// The part of a packet block's body that comes before the packet.
inline constexpr std::size_t kPacketFieldsSize = 20;

inline constexpr std::uint16_t kEndOfOptions = 0;
inline constexpr std::uint16_t kComment = 1;
inline constexpr std::uint16_t kInterfaceName = 2;
inline constexpr std::uint16_t kPacketDropCount = 4;
inline constexpr std::uint16_t kInterfaceDrops = 5;
inline constexpr std::uint16_t kSystemDrops = 7;
inline constexpr std::uint16_t kInterfaceSpeed = 8;
inline constexpr std::uint16_t kTimeResolution = 9;
inline constexpr std::uint16_t kTimeOffset = 14;

/// Our own comment on a section, which a number follows.
inline constexpr std::string_view kLeftOutComment = "Packets left out since the previous file: ";

constexpr std::size_t padded(std::size_t size) { return (size + 3) / 4 * 4; }
}  // namespace pcapng

}  // namespace fabscope::packets
