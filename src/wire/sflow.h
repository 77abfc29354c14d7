// sFlow version 5, as far as the sampled packet headers. Every item is a whole number of 32-bit words.
#pragma once

#include "wire/field.h"

namespace fabscope::wire {

inline constexpr std::uint16_t kSflowPort = 6343;
inline constexpr std::uint32_t kSflowVersion = 5;

/// The agent's address follows, and then `kSflowContents`.
inline constexpr std::array kSflowFields{dec("version", 0, 32), dec("agent_type", 4, 32)};
inline constexpr Layout kSflow{"sFlow datagram", "sflow", 8, kSflowFields};

/// By `agent_type`: unknown, IPv4 and IPv6.
inline constexpr std::array<std::size_t, 3> kSflowAgentSizes{0, 4, 16};

inline constexpr std::array kSflowContentsFields{dec("sub_agent", 0, 32), dec("samples", 12, 32)};
inline constexpr Layout kSflowContents{"sFlow datagram contents", "sflow", 16, kSflowContentsFields};

/// Starts each sample, and each record of a sample. `length` bytes follow.
inline constexpr std::array kSflowTagFields{dec("format", 0, 32), dec("length", 4, 32)};
inline constexpr Layout kSflowTag{"sFlow tag", "sflow", 8, kSflowTagFields};

namespace sflow_format {
inline constexpr std::uint32_t kFlowSample = 1;
inline constexpr std::uint32_t kExpandedFlowSample = 3;
/// Of a record, which has numbers of its own.
inline constexpr std::uint32_t kSampledHeader = 1;
}  // namespace sflow_format

// Both kinds of flow sample are laid out from their tag. Their records follow.
inline constexpr std::array kSflowSampleFields{
    dec("sequence", 8, 32),
    dec("source_index", 13, 24),
    dec("sampling_rate", 16, 32),
    dec("drops", 24, 32),
};
inline constexpr Layout kSflowSample{"sFlow flow sample", "sflow", 40, kSflowSampleFields};

inline constexpr std::array kSflowExpandedSampleFields{
    dec("sequence", 8, 32),
    dec("source_index", 16, 32),
    dec("sampling_rate", 20, 32),
    dec("drops", 28, 32),
};
inline constexpr Layout kSflowExpandedSample{"sFlow expanded flow sample", "sflow", 52,
                                             kSflowExpandedSampleFields};

namespace sflow_protocol {
inline constexpr std::uint32_t kEthernet = 1;
inline constexpr std::uint32_t kIpv4 = 11;
inline constexpr std::uint32_t kIpv6 = 12;
}  // namespace sflow_protocol

/// After its tag. The first `header_length` bytes of the packet follow. `frame_length` counts the
/// `stripped` bytes too, which are the frame check sequence and any tags that the switch took off.
inline constexpr std::array kSflowHeaderFields{
    dec("header_protocol", 0, 32),
    dec("frame_length", 4, 32),
    dec("stripped", 8, 32),
    dec("header_length", 12, 32),
};
inline constexpr Layout kSflowHeader{"sFlow sampled header", "sflow", 16, kSflowHeaderFields};

}  // namespace fabscope::wire
