// Sorts RC, UC and XRC packets, and CNPs, into flows.
#pragma once

#include "packets/dissect/ucx_setup.h"
#include "packets/flow/reply_router.h"

namespace fabscope::packets {

/// A connection as the connection manager set it up.
struct Connection {
  HostPair hosts;
  std::uint32_t src_qp = 0;
  std::uint32_t dst_qp = 0;
  std::optional<std::uint32_t> mtu;
};

class ConnectedTracker {
 public:
  ConnectedTracker(FlowTable& flow_table, const UcxSetup& ucx_setup)
      : flow_table_(flow_table), ucx_setup_(ucx_setup) {}

  /// The most packets that `look_ahead` takes.
  static constexpr std::size_t kLookAhead = 16;
  /// The channel of each, if there is one already. A guess may be wrong.
  using Guesses = std::array<Channel*, kLookAhead>;

  /// Fetches the state of the packets that are about to be added. With thousands of flows each packet
  /// is a chain of cache misses, and this overlaps those of several.
  [[nodiscard]] Guesses look_ahead(std::span<const Packet> packets) const;
  /// `packet` has a transport header.
  void add(const Packet& packet, Channel* guess);
  /// Ends whatever used these queue pairs before.
  void connect(const Connection& connection);
  /// How a packet from another file relates to what has been added.
  [[nodiscard]] Continuity continuity_of(const Packet& packet) const;
  [[nodiscard]] std::size_t channels() const { return channels_.size(); }
  void finish();

 private:
  Channel& channel_for(const Channel::Key& key);
  void on_unusual_request(Channel& channel, const ConnectedRequest& request);
  void on_unusual_reply(Channel& channel, const ConnectedReply& reply);
  void start_flow(Channel& channel, const ConnectedRequest& request);
  void release_held(Channel& channel);
  void restart(Channel& channel);
  void end_flows(Channel& channel);

  FlowTable& flow_table_;
  const UcxSetup& ucx_setup_;
  StableTable<Channel> channels_;
  Pairing pairing_;
  ReplyRouter router_{flow_table_, pairing_};
};

}  // namespace fabscope::packets
