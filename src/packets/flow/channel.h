// The packets that one host sends to one queue pair of another.
#pragma once

#include <memory>

#include "packets/flow/connected_flow.h"
#include "packets/flow/copy_filter.h"
#include "packets/flow/reply_queue.h"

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

  /// What a pairing rests on.
  enum class Basis : std::uint8_t { guess, port_formula, connection_manager };
  /// Whether any flow that it could answer has its UDP source port.
  enum class PortMatch : std::uint8_t { not_looked_up, none, found };

  explicit Channel(const Key& its_key) : key(its_key) {}

  /// The flow that its replies answer, if that is known.
  [[nodiscard]] ConnectedFlow* answered_flow() const { return peer != nullptr ? peer->flow.get() : nullptr; }

  // The first two cache lines hold what a packet in its turn touches.
  Key key;
  PathEntry* path = nullptr;
  std::unique_ptr<ConnectedFlow> flow;
  Channel* peer = nullptr;
  CopyFilter request_copies;
  CopyFilter reply_copies;
  /// Where its last packet went. Only a hint for fetching ahead: that flow may be gone.
  const void* last_flow = nullptr;
  /// How many it has carried since it was last paired or unpaired.
  std::uint32_t replies = 0;
  /// How many of the latest, in a row, did not fit the flow that it is paired with.
  std::uint32_t misfits = 0;
  std::uint16_t src_port = 0;
  /// It or its peer has something in `held` or `waiting`.
  bool has_backlog = false;
  Basis basis = Basis::guess;
  PortMatch port_match = PortMatch::not_looked_up;

  /// Requests that wait for a reply to tell whether they start a new connection.
  std::vector<ConnectedRequest> held;
  /// Replies that came before the requests that they answer, and NAKs that wait for a retransmission to show
  /// whose they are.
  ReplyQueue waiting;
  std::optional<std::uint32_t> agreed_mtu;
  /// A CNP's PSN is zero, and says nothing of how far the replies have come.
  CopyFilter cnp_copies;
  /// Replies whose requests the capture has not shown.
  std::unique_ptr<ConnectedFlow> orphan_replies;
  /// One of those, from long enough ago that a lagging mirror has since shown its request.
  Psn earlier_orphan;
};

/// Call it when a channel's `held`, `waiting` or `peer` has changed.
inline void update_backlog(Channel& channel) {
  const auto has_any = [](const Channel& end) { return !end.held.empty() || !end.waiting.empty(); };
  channel.has_backlog = has_any(channel) || (channel.peer != nullptr && has_any(*channel.peer));
  if (channel.peer != nullptr) channel.peer->has_backlog = channel.has_backlog;
}

}  // namespace fabscope::packets
