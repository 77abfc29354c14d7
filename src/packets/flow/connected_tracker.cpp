#include "packets/flow/connected_tracker.h"

#include <utility>

namespace fabscope::packets {
namespace {

using Belonging = ConnectedFlow::Belonging;
using Fit = ConnectedFlow::Fit;

/// A sender does not get this far without a reply unless it is resending into silence.
constexpr std::size_t kMostHeld = 1024;

Channel::Key key_of(const Packet& packet) { return {{packet.src, packet.dst}, packet.dest_qp}; }

evidence::Transport transport_of(wire::Service service) {
  switch (service) {
    case wire::Service::rc: return evidence::Transport::rc;
    case wire::Service::uc: return evidence::Transport::uc;
    case wire::Service::xrc: return evidence::Transport::xrc;
    default: return evidence::Transport::unknown;
  }
}

}  // namespace

Channel& ConnectedTracker::channel_for(const Channel::Key& key) {
  Channel& channel = channels_[key];
  if (channel.path == nullptr) [[unlikely]] {
    channel.path = &ledger_.path(key.hosts);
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
    ledger_.count_copy();
  } else if (is_reply) {
    on_reply(channel, packet, damaged);
  } else {
    on_request(channel, ConnectedRequest(packet, damaged));
  }
}

void ConnectedTracker::on_request(Channel& channel, const ConnectedRequest& request) {
  if (!channel.flow) [[unlikely]] {
    // A damaged packet may name any queue pair, so it starts no flow.
    if (request.damaged) return ledger_.count_stray();
    start_flow(channel, request);
  }
  const Belonging belonging =
      channel.held.empty() ? channel.flow->belonging(request) : Belonging::first_reply_will_tell;
  if (belonging == Belonging::same) [[likely]] {
    channel.last_flow = channel.flow.get();
    channel.flow->on_request(request);
    return;
  }
  channel.held.push_back(request);
  if (belonging == Belonging::new_connection) restart(channel);
  if (channel.held.size() == kMostHeld) release_held(channel);
}

void ConnectedTracker::start_flow(Channel& channel, const ConnectedRequest& request) {
  const HostPair& hosts = channel.key.hosts;
  evidence::Flow flow = ledger_.new_flow(hosts, transport_of(request.opcode->service), request.when.time);
  flow.dest_qp = channel.key.qp;
  flow.mtu = channel.agreed_mtu;
  if (channel.peer != nullptr) flow.src_qp = channel.peer->key.qp;
  if (ucx_setup_.announced(hosts.dst, hosts.src, channel.key.qp)) flow.protocol = evidence::Protocol::ucx;
  channel.flow = std::make_unique<ConnectedFlow>(std::move(flow));
  pairing_.add(channel);
  if (channel.peer != nullptr) end_orphan(*channel.peer);
}

void ConnectedTracker::release_held(Channel& channel) {
  for (const ConnectedRequest& request : std::exchange(channel.held, {})) channel.flow->on_request(request);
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
    for (const ConnectedRequest& request : *requests) end->flow->on_request(request);
  }
}

void ConnectedTracker::on_reply(Channel& channel, const Packet& packet, bool damaged) {
  const Channel* peer = channel.peer;
  if (peer != nullptr && peer->flow && peer->held.empty() && peer->flow->fit(packet.psn) >= Fit::sent)
      [[likely]] {
    channel.last_flow = peer->flow.get();
    peer->flow->on_reply(packet, damaged);
  } else {
    on_stray_reply(channel, packet, damaged);
  }
}

void ConnectedTracker::on_stray_reply(Channel& channel, const Packet& packet, bool damaged) {
  // A CNP's PSN means nothing.
  if (packet.opcode->operation != wire::Operation::cnp && !damaged) {
    if (Channel* peer = channel.peer; peer != nullptr && !peer->held.empty()) {
      if (peer->flow->answers_new_connection(packet)) restart(*peer);
      release_held(*peer);
    }
    if (channel.peer == nullptr) {
      if (Channel* requests = pairing_.find_unpaired(packet)) pair(channel, *requests);
    } else if (!channel.peer->flow || channel.peer->flow->fit(packet.psn) < Fit::sent) {
      if (Channel* requests = pairing_.find_better(packet, *channel.peer)) pair(channel, *requests);
    }
  }

  if (channel.peer != nullptr && channel.peer->flow) {
    channel.peer->flow->on_reply(packet, damaged);
    return;
  }
  if (!channel.orphan_replies) {
    if (damaged) return ledger_.count_stray();
    evidence::Flow flow =
        ledger_.new_flow({packet.dst, packet.src}, evidence::Transport::unknown, packet.time);
    flow.src_qp = packet.dest_qp;
    channel.orphan_replies = std::make_unique<ConnectedFlow>(std::move(flow));
  }
  if (packet.opcode->service != wire::Service::none)
    channel.orphan_replies->record().transport = transport_of(packet.opcode->service);
  channel.orphan_replies->on_reply(packet, damaged);
}

void ConnectedTracker::pair(Channel& replies, Channel& requests) {
  release_held(requests);
  pairing_.link(replies, requests);
  end_orphan(replies);
  end_orphan(requests);
}

/// Gives a channel's orphan replies to the flow that they are now known to answer.
void ConnectedTracker::end_orphan(Channel& channel) {
  if (!channel.orphan_replies || channel.peer == nullptr || !channel.peer->flow) return;
  channel.peer->flow->absorb(*channel.orphan_replies);
  channel.orphan_replies.reset();
  ledger_.forget_entry();
}

void ConnectedTracker::connect(const Connection& connection) {
  Channel& forward = channel_for({connection.hosts, connection.dst_qp});
  Channel& backward = channel_for({{connection.hosts.dst, connection.hosts.src}, connection.src_qp});
  end_flows(forward);
  end_flows(backward);
  pairing_.link(forward, backward);
  forward.paired_by_manager = backward.paired_by_manager = true;
  forward.agreed_mtu = backward.agreed_mtu = connection.mtu;
}

/// Ends both directions of the channel's connection.
void ConnectedTracker::end_flows(Channel& channel) {
  const std::array ends{&channel, channel.peer};
  for (Channel* end : ends) {
    if (end == nullptr || !end->flow) continue;
    release_held(*end);
  }
  for (Channel* end : ends) {
    if (end == nullptr || !end->flow || end->flow->record().peer_mtu) continue;
    if (end->peer != nullptr && end->peer->flow) end->flow->record().peer_mtu = end->peer->flow->record().mtu;
    if (!end->flow->record().peer_mtu) end->flow->record().peer_mtu = end->agreed_mtu;
  }
  for (Channel* end : ends) {
    if (end == nullptr) continue;
    pairing_.remove(*end);
    if (end->flow) ledger_.add(std::exchange(end->flow, nullptr)->finish());
    if (!end->orphan_replies) continue;
    if (end->peer != nullptr) end->orphan_replies->record().dest_qp = end->peer->key.qp;
    ledger_.add(std::exchange(end->orphan_replies, nullptr)->finish());
  }
  pairing_.unlink(channel);
}

void ConnectedTracker::finish() {
  // Replies that never singled out one flow.
  for (const bool cnps : {false, true}) {
    for (Channel& channel : channels_) {
      const ConnectedFlow* orphan = channel.orphan_replies.get();
      if (orphan == nullptr || channel.peer != nullptr || orphan->has_only_cnps() != cnps) continue;
      const HostPair hosts{channel.key.hosts.dst, channel.key.hosts.src};
      Channel* requests = cnps ? pairing_.only_unpaired(hosts)
                               : pairing_.find_last_resort(hosts, orphan->last_reply(), orphan->src_port());
      if (requests != nullptr) pair(channel, *requests);
    }
  }
  for (Channel& channel : channels_) end_flows(channel);
}

}  // namespace fabscope::packets
