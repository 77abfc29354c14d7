// The headers of UCX's UD and RC transports. They are in the sender's byte order, which on every
// machine that runs UCX is little-endian.
#pragma once

#include "base/serial.h"
#include "wire/field.h"

namespace fabscope::wire {

inline constexpr std::uint32_t kUcxQkey = 0x1ee7a330;
/// The most packets that an endpoint leaves unacknowledged.
inline constexpr int kLargestUcxWindow = 1025;
/// The destination of a connection request, whose peer has no endpoint yet.
inline constexpr std::uint32_t kUcxNoEndpoint = 0xffffff;

using UcxPsn = Serial<16>;

inline constexpr std::array kUcxFields{
    dec("dest_ep", 0, 24), dec("am", {3, 7}, 1), dec("ack_req", {3, 6}, 1),
    dec("ecn", {3, 5}, 1), dec("psn", 4, 16),    dec("ack_psn", 6, 16),
};
inline constexpr Layout kUcx{"UCX UD", "ucx", 8, kUcxFields, std::endian::little};

inline constexpr auto kUcpHandlerNames = std::to_array<Code>({
    {1, "WIREUP"},          {2, "EAGER_ONLY"},       {3, "EAGER_FIRST"},    {4, "EAGER_MIDDLE"},
    {6, "EAGER_SYNC_ONLY"}, {7, "EAGER_SYNC_FIRST"}, {8, "EAGER_SYNC_ACK"}, {9, "RNDV_RTS"},
    {10, "RNDV_ATS"},       {11, "RNDV_RTR"},        {12, "RNDV_DATA"},     {14, "OFFLOAD_SYNC_ACK"},
    {15, "STREAM_DATA"},    {16, "RNDV_ATP"},        {17, "PUT"},           {18, "GET_REQ"},
    {19, "GET_REP"},        {20, "ATOMIC_REQ"},      {21, "ATOMIC_REP"},    {22, "CMPL"},
    {23, "AM_SINGLE"},      {24, "AM_FIRST"},        {25, "AM_MIDDLE"},     {26, "AM_SINGLE_REPLY"},
    {27, "AM_FIRST_PSN"},   {28, "AM_MIDDLE_PSN"},
});

// The top five bits of the first word are a handler when `am` is set, and flags otherwise.
inline constexpr std::array kUcxAmFields{dec("am_id", 3, 5).meaning(kUcpHandlerNames)};
inline constexpr Layout kUcxAm{"UCX active message", "ucx", 8, kUcxAmFields, std::endian::little};

inline constexpr std::array kUcxFlagsFields{dec("nack", {3, 4}, 1), dec("put", {3, 3}, 1),
                                            dec("ctl", {3, 2}, 1)};
inline constexpr Layout kUcxFlags{"UCX flags", "ucx", 8, kUcxFlagsFields, std::endian::little};

inline constexpr std::array kUcxPutFields{hex("address", 0, 64)};
inline constexpr Layout kUcxPut{"UCX PUT", "ucx.put", 8, kUcxPutFields, std::endian::little};

inline constexpr std::uint8_t kUcxCreqType = 1;
inline constexpr std::uint8_t kUcxCrepType = 2;
inline constexpr auto kUcxControlTypes =
    std::to_array<Code>({{kUcxCreqType, "CREQ"}, {kUcxCrepType, "CREP"}});

inline constexpr std::array kUcxControlFields{
    dec("type", 0, 8).meaning(kUcxControlTypes),
    text("host", 20, 16),
    dec("pid", 36, 32),
};
inline constexpr Layout kUcxControl{"UCX control", "ucx.ctl", 40, kUcxControlFields, std::endian::little};

// Offsets in these two are from the start of the control header.
inline constexpr std::array kUcxCreqFields{hex("qpn", 4, 24), dec("ep", 7, 24), dec("conn_sn", 12, 32),
                                           dec("path", 16, 8)};
inline constexpr Layout kUcxCreq{"UCX connection request", "ucx.creq", 20, kUcxCreqFields,
                                 std::endian::little};

inline constexpr std::array kUcxCrepFields{dec("src_ep", 4, 32)};
inline constexpr Layout kUcxCrep{"UCX connection reply", "ucx.crep", 20, kUcxCrepFields, std::endian::little};

/// The one byte that starts a SEND over RC. All three flags together mean a bare credit grant.
inline constexpr std::array kUcxRcFields{
    dec("am_id", {0, 3}, 5).meaning(kUcpHandlerNames),
    dec("fc.soft_req", {0, 2}, 1),
    dec("fc.hard_req", {0, 1}, 1),
    dec("fc.grant", 0, 1),
};
inline constexpr Layout kUcxRc{"UCX RC", "ucx", 1, kUcxRcFields, std::endian::little};

enum class UcxKind : std::uint8_t { ack, nack, active_message, put, control };

/// The flags are tested in the order in which UCX tests them.
inline UcxKind ucx_kind(Bytes header) {
  const auto fixed = View<kUcx>::of(header);
  const auto flags = View<kUcxFlags>::of(header);
  if (!fixed || !flags) return UcxKind::ack;
  if (fixed->get<"am">() != 0) return UcxKind::active_message;
  if (flags->get<"nack">() != 0) return UcxKind::nack;
  if (flags->get<"put">() != 0) return UcxKind::put;
  return flags->get<"ctl">() != 0 ? UcxKind::control : UcxKind::ack;
}

}  // namespace fabscope::wire
