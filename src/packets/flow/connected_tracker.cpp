#include "packets/flow/connected_tracker.h"

#include <utility>

namespace fabscope::packets {
namespace {

using ConnectionMatch = ConnectedFlow::ConnectionMatch;

/// A sender does not get this far without a reply unless it is retransmitting into silence.
constexpr std::size_t kMaxHeld = 1024;

Channel::Key key_of(const Packet& packet) { return {{packet.src, packet.dst}, packet.dest_qp}; }

}  // namespace

Channel& ConnectedTracker::channel_for(const Channel::Key& key) {
  Channel& channel = channels_[key];
  if (channel.path == nullptr) [[unlikely]] {
    channel.path = &flow_table_.path(key.hosts);
  }
  return channel;
}

ConnectedTracker::Guesses ConnectedTracker::look_ahead(std::span<const Packet> packets) const {
  std::array<std::uint64_t, kLookAhead> hashes{};
  for (std::size_t index = 0; index < packets.size(); ++index) {
    hashes[index] = key_of(packets[index]).hash();
    channels_.prefetch_slot(hashes[index]);
  }
  Guesses guesses{};
  for (std::size_t index = 0; index < packets.size(); ++index) {
    guesses[index] = channels_.guess(hashes[index]);
    if (guesses[index] != nullptr) prefetch<2>(guesses[index]);
  }
  for (const Channel* channel : guesses) {
    if (channel == nullptr) continue;
    prefetch<1>(&channel->path->path.packets);
    if (channel->last_flow != nullptr) ConnectedFlow::prefetch_at(channel->last_flow);
  }
  return guesses;
}

void ConnectedTracker::add(const Packet& packet, Channel* guess) {
  const Channel::Key key = key_of(packet);
  Channel& channel = guess != nullptr && guess->key == key ? *guess : channel_for(key);
  channel.path->count_packet(packet);
  const bool damaged = channel.path->is_damaged(packet);
  const bool is_reply = packet.opcode->is_reply();
  CopyFilter& replies =
      packet.opcode->operation == wire::Operation::cnp ? channel.cnp_copies : channel.reply_copies;
  if ((is_reply ? replies : channel.request_copies).is_copy(packet)) [[unlikely]] {
    return flow_table_.count_copy();
  }
  ConnectedFlow* flow = is_reply ? channel.answered_flow() : channel.flow.get();
  channel.last_flow = flow;
  const bool is_settled = flow != nullptr && !channel.has_backlog;
  if (is_reply) {
    const ConnectedReply reply(packet, damaged);
    // A pairing is looked at again each time that its replies have doubled. std::has_single_bit would say
    // the same, but costs a call for every reply unless the build may assume a popcount instruction.
    const std::uint32_t earlier = channel.replies++;
    const bool is_due = (earlier & channel.replies) == 0;
    if (!is_settled || is_due || !flow->is_in_turn(reply)) [[unlikely]] {
      return on_unusual_reply(channel, reply);
    }
    channel.misfits = 0;
    flow->on_reply(reply);
  } else {
    const ConnectedRequest request(packet, damaged);
    if (!is_settled || !flow->is_in_turn(request)) [[unlikely]] {
      return on_unusual_request(channel, request);
    }
    flow->on_request(request);
  }
}

void ConnectedTracker::on_unusual_request(Channel& channel, const ConnectedRequest& request) {
  if (!channel.flow) {
    // A damaged packet may name any queue pair, so it starts no flow.
    if (request.damaged) return flow_table_.count_stray();
    return start_flow(channel, request);
  }
  ConnectionMatch connection_match = ConnectionMatch::first_reply_will_tell;
  if (channel.held.empty()) {
    router_.before_request(channel, request);
    connection_match = channel.flow->connection_match(request);
  }
  if (connection_match == ConnectionMatch::same) {
    channel.flow->on_request(request);
    return router_.after_request(channel, request);
  }
  channel.held.push_back(request);
  if (connection_match == ConnectionMatch::new_connection) return restart(channel);
  if (channel.held.size() == 1) {
    update_backlog(channel);
    pairing_.file(channel);
  }
  if (channel.held.size() == kMaxHeld) release_held(channel);
}

void ConnectedTracker::start_flow(Channel& channel, const ConnectedRequest& request) {
  const HostPair& hosts = channel.key.hosts;
  model::Flow flow = flow_table_.new_flow(hosts, transport_of(request.opcode->service), request.when.time);
  flow.dest_qp = channel.key.qp;
  flow.mtu = channel.agreed_mtu;
  if (ucx_setup_.announced(hosts.dst, hosts.src, channel.key.qp)) flow.protocol = model::Protocol::ucx;
  channel.flow = std::make_unique<ConnectedFlow>(std::move(flow));
  channel.src_port = request.src_port;
  if (channel.peer != nullptr) router_.adopt_orphans(*channel.peer);
  channel.flow->on_request(request);
  pairing_.file(channel);
}

void ConnectedTracker::release_held(Channel& channel) {
  if (channel.held.empty()) return;
  for (const ConnectedRequest& request : std::exchange(channel.held, {})) channel.flow->on_request(request);
  update_backlog(channel);
  pairing_.file(channel);
}

/// The requests that either direction holds are the first of a new connection.
void ConnectedTracker::restart(Channel& channel) {
  Channel* peer = channel.peer == &channel ? nullptr : channel.peer;
  const auto own_requests = std::exchange(channel.held, {});
  const auto peer_requests =
      peer != nullptr ? std::exchange(peer->held, {}) : std::vector<ConnectedRequest>();
  end_flows(channel);
  for (const auto& [end, requests] : {std::pair{&channel, &own_requests}, {peer, &peer_requests}}) {
    if (requests->empty()) continue;
    start_flow(*end, requests->front());
    for (const ConnectedRequest& request : std::span(*requests).subspan(1)) end->flow->on_request(request);
  }
}

void ConnectedTracker::on_unusual_reply(Channel& channel, const ConnectedReply& reply) {
  // A CNP's PSN and port mean nothing.
  if (reply.is_cnp() || reply.damaged) return router_.deliver(channel, reply);

  if (!channel.flow) channel.src_port = reply.src_port;
  if (Channel* peer = channel.peer; peer != nullptr && !peer->held.empty()) {
    if (peer->flow->answers_new_connection(reply)) restart(*peer);
    release_held(*peer);
  }
  if (const auto match = router_.find_requests(channel, reply)) {
    // Requests that started over are answered to another queue pair than before.
    if (!match->requests->held.empty()) restart(*match->requests);
    router_.pair(channel, *match);
  }
  router_.route(channel, reply);
}

void ConnectedTracker::connect(const Connection& connection) {
  Channel& forward = channel_for({connection.hosts, connection.dst_qp});
  Channel& backward = channel_for({{connection.hosts.dst, connection.hosts.src}, connection.src_qp});
  end_flows(forward);
  end_flows(backward);
  pairing_.link(forward, backward, Channel::Basis::connection_manager);
  forward.agreed_mtu = backward.agreed_mtu = connection.mtu;
}

Continuity ConnectedTracker::continuity_of(const Packet& packet) const {
  const Channel* channel = channels_.find(key_of(packet));
  if (packet.opcode->is_reply() || channel == nullptr || !channel->flow) return Continuity::unrelated;
  return channel->flow->continuity_of(packet.psn, packet.time);
}

/// Ends both directions of the channel's connection.
void ConnectedTracker::end_flows(Channel& channel) {
  const std::array ends{&channel, channel.peer};
  for (Channel* end : ends) {
    if (end != nullptr) router_.deliver_waiting(*end);
  }
  for (Channel* end : ends) {
    if (end != nullptr) release_held(*end);
  }
  for (Channel* end : ends) {
    if (end == nullptr || !end->flow || end->flow->record().peer_mtu) continue;
    if (end->peer != nullptr && end->peer->flow) end->flow->record().peer_mtu = end->peer->flow->record().mtu;
    if (!end->flow->record().peer_mtu) end->flow->record().peer_mtu = end->agreed_mtu;
  }
  for (Channel* end : ends) {
    if (end == nullptr) continue;
    pairing_.remove(*end);
    if (end->flow) flow_table_.add(std::exchange(end->flow, nullptr)->finish());
    if (!end->orphan_replies) continue;
    if (end->peer != nullptr) end->orphan_replies->record().dest_qp = end->peer->key.qp;
    flow_table_.add(std::exchange(end->orphan_replies, nullptr)->finish());
  }
  pairing_.unlink(channel);
  update_backlog(channel);
}

void ConnectedTracker::finish() {
  for (Channel& channel : channels_) release_held(channel);
  for (Channel& channel : channels_) router_.release_overdue(channel, Time::max());
  for (const bool only_cnps : {false, true}) {
    for (Channel& channel : channels_) {
      if (channel.orphan_replies && channel.orphan_replies->has_only_cnps() == only_cnps)
        router_.pair_as_last_resort(channel);
    }
  }
  for (Channel& channel : channels_) end_flows(channel);
}

}  // namespace fabscope::packets
