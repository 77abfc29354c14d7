// The packets that one host sends to one queue pair of another.
#pragma once

#include <memory>

#include "packets/flow/connected_flow.h"
#include "packets/flow/copy_filter.h"

namespace fabscope::packets {

/// A packet names only its destination queue pair. So a channel carries the requests of its own
/// flow, and the replies to the flow of its `peer`, the channel that runs the other way.
struct alignas(kCacheLine) Channel {
  struct Key {
    [[nodiscard]] std::uint64_t hash() const { return hosts.hash(qp); }
    bool operator==(const Key&) const = default;

    HostPair hosts;
    std::uint32_t qp = 0;
  };

  explicit Channel(const Key& its_key) : key(its_key) {}

  Key key;
  PathEntry* path = nullptr;
  std::unique_ptr<ConnectedFlow> flow;
  Channel* peer = nullptr;
  /// Requests that wait for a reply to tell whether they start a new connection.
  std::vector<ConnectedRequest> held;
  CopyFilter request_copies;
  CopyFilter reply_copies;
  /// Where its last packet went. Only a hint for fetching ahead: that flow may be gone.
  const void* last_flow = nullptr;
  /// The pairing rests on the connection manager's messages, and not on PSNs.
  bool paired_by_manager = false;
  std::optional<std::uint32_t> agreed_mtu;
  /// A CNP's PSN is zero, and says nothing of how far the replies have come.
  CopyFilter cnp_copies;
  /// Replies whose requests the capture has not shown.
  std::unique_ptr<ConnectedFlow> orphan_replies;
};

}  // namespace fabscope::packets
