#include "wire/ucp.h"

#include "wire/record.h"

namespace fabscope::wire {
namespace {

/// Tags, identifiers and addresses print without leading zeros, as in UCX's own logs.
constexpr Field word(std::string_view name, unsigned byte) { return hex(name, byte, 64, 1); }

constexpr auto kWireupTypes = std::to_array<Code>({
    {0, "PRE_REQ"},
    {1, "REQ"},
    {2, "REP"},
    {3, "ACK"},
    {4, "EP_CHECK"},
    {5, "EP_REMOVED"},
    {6, "REP_RECONFIG"},
    {7, "LANES_ADDR_REQ"},
    {8, "LANES_ADDR_REP"},
});

constexpr std::array kWireup{
    dec("wireup_type", 0, 8).meaning(kWireupTypes),
    dec("conn_sn", 2, 16),
    word("src_ep_id", 4),
    word("ep_id", 12),
};
constexpr std::array kEagerOnly{word("tag", 0)};
constexpr std::array kEagerFirst{word("tag", 0), dec("total_len", 8, 64), word("msg_id", 16)};
constexpr std::array kEagerMiddle{word("msg_id", 0), dec("offset", 8, 64)};
constexpr std::array kSyncOnly{word("tag", 0), word("ep_id", 8), word("req_id", 16)};
constexpr std::array kSyncFirst{
    word("tag", 0), dec("total_len", 8, 64), word("msg_id", 16), word("ep_id", 24), word("req_id", 32),
};
constexpr std::array kRequestId{word("req_id", 0)};
constexpr std::array kReadyToSend{word("ep_id", 8), word("req_id", 16), word("address", 24),
                                  dec("total_len", 32, 64)};
constexpr std::array kReadyToReceive{
    word("req_id", 0),        word("recv_req_id", 8), word("address", 16),
    dec("total_len", 24, 64), dec("offset", 32, 64),
};
constexpr std::array kRendezvousData{word("req_id", 0), dec("offset", 8, 64)};
constexpr std::array kEndpointId{word("ep_id", 0)};
constexpr std::array kPut{word("address", 0), word("ep_id", 8)};
constexpr std::array kGetRequest{word("address", 0), dec("total_len", 8, 64), word("ep_id", 16),
                                 word("req_id", 24)};
constexpr std::array kAtomicRequest{word("address", 0), word("ep_id", 8), word("req_id", 16)};
constexpr std::array kUserMessage{dec("user_am_id", 0, 16), dec("user_header_len", 4, 32)};
constexpr std::array kUserMessageMiddle{dec("offset", 0, 64)};
constexpr auto kTagReadyToSend = joined(kEagerOnly, kReadyToSend);
constexpr auto kUserReadyToSend = joined(kUserMessage, kReadyToSend);

constexpr Layout header(std::size_t size, std::span<const Field> fields) {
  return {"UCP", "ucx.ucp", size, fields, std::endian::little};
}

// The names for these ids are in kUcpHandlerNames.
constexpr auto kHandlers = std::to_array<UcpHandler>({
    {kUcpWireup, header(20, kWireup)},
    {2, header(8, kEagerOnly), true},
    {3, header(24, kEagerFirst), true},
    {4, header(16, kEagerMiddle), true},
    {6, header(24, kSyncOnly), true},
    {7, header(40, kSyncFirst), true},
    {8, header(8, kRequestId)},
    {.id = 9, .header = header(40, kUserReadyToSend), .byte_after_header = 1},
    {.id = 9, .header = header(40, kReadyToSend), .byte_after_header = 2},
    {9, header(40, kTagReadyToSend)},
    {10, header(8, kRequestId)},
    {11, header(40, kReadyToReceive)},
    {12, header(16, kRendezvousData), true},
    {15, header(8, kEndpointId), true},
    {16, header(8, kRequestId)},
    {17, header(20, kPut), true},
    {18, header(32, kGetRequest)},
    {19, header(8, kRequestId), true},
    {20, header(24, kAtomicRequest)},
    {21, header(8, kRequestId), true},
    {22, header(8, kEndpointId)},
    {23, header(8, kUserMessage), true},
    {24, header(8, kUserMessage), true, 24},
    {25, header(8, kUserMessageMiddle), true, 16},
    {26, header(8, kUserMessage), true, 8},
    {27, header(8, kUserMessage), true, 24},
    {28, header(8, kUserMessageMiddle), true, 16},
});

}  // namespace

std::span<const UcpHandler> ucp_handlers() { return kHandlers; }

const UcpHandler* find_ucp_handler(std::uint8_t id, Bytes message) {
  const auto* found = std::ranges::find_if(kHandlers, [&](const UcpHandler& handler) {
    const Bytes rest = after(message, handler.header.size);
    return handler.id == id &&
           (!handler.byte_after_header || (!rest.empty() && rest.front() == handler.byte_after_header));
  });
  return found == kHandlers.end() ? nullptr : found;
}

}  // namespace fabscope::wire
