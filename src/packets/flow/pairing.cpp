#include "packets/flow/pairing.h"

namespace fabscope::packets {
namespace {

using Fit = ConnectedFlow::Fit;

constexpr int kOtherPort = 2;
constexpr int kSamePort = 4;

/// Zero if a reply with this PSN and port cannot be for the channel's flow, or fits it less than `least`.
int score(const Channel& channel, Psn psn, std::uint16_t port, Fit least) {
  if (channel.paired_by_manager || !channel.flow->record().is_reliable() || channel.flow->fit(psn) < least)
    return 0;
  if (least >= Fit::sent && channel.flow->is_beyond(psn)) return 0;
  return channel.flow->src_port() == port ? kSamePort : kOtherPort;
}

/// A NAK names a packet that is missing, which the tap may lack too.
int score_refusal(const Channel& channel, const Packet& reply) {
  const int sent = score(channel, reply.psn, reply.src_port, Fit::sent);
  if (sent > 0) return sent + 1;
  return channel.flow->src_port() == reply.src_port ? score(channel, reply.psn, reply.src_port, Fit::near)
                                                    : 0;
}

}  // namespace

void Pairing::add(Channel& channel) {
  Flows& flows = flows_[channel.key.hosts];
  Queue& queue = channel.peer == nullptr ? flows.unpaired : flows.paired;
  places_[&channel] = {&queue, queue.insert(queue.end(), &channel)};
}

void Pairing::remove(Channel& channel) {
  const auto place = places_.find(&channel);
  if (place == places_.end()) return;
  place->second.queue->erase(place->second.at);
  places_.erase(place);
}

void Pairing::refile(Channel& channel) {
  if (!channel.flow) return;
  remove(channel);
  add(channel);
  if (channel.peer != nullptr) channel.flow->record().src_qp = channel.peer->key.qp;
}

void Pairing::link(Channel& one, Channel& other) {
  unlink(one);
  unlink(other);
  one.peer = &other;
  other.peer = &one;
  refile(one);
  refile(other);
}

void Pairing::unlink(Channel& channel) {
  if (channel.peer == nullptr) return;
  for (Channel* end : {channel.peer, &channel}) {
    end->peer = nullptr;
    end->paired_by_manager = false;
    end->agreed_mtu.reset();
    if (end->flow) end->flow->doubt_responses();
    refile(*end);
  }
}

template <typename Score>
Channel* Pairing::search(const Queue& queue, bool settle_ties, Score score) {
  Channel* best = nullptr;
  int best_score = 0;
  bool tied = false;
  for (Channel* candidate : queue) {
    if (credit_ == 0) return nullptr;
    --credit_;
    const int points = score(*candidate);
    if (points < best_score || points == 0) continue;
    tied = points == best_score;
    if (!tied) best = candidate;
    best_score = points;
    if (tied && !settle_ties && points >= kSamePort) break;
  }
  return tied && !settle_ties ? nullptr : best;
}

Channel* Pairing::find_unpaired(const Packet& reply) {
  const auto flows = flows_.find({reply.dst, reply.src});
  if (flows == flows_.end()) return nullptr;
  const bool refusal = is_refusal(reply);
  return search(flows->second.unpaired, refusal, [&](const Channel& channel) {
    return refusal ? score_refusal(channel, reply) : score(channel, reply.psn, reply.src_port, Fit::sent);
  });
}

Channel* Pairing::find_better(const Packet& reply, const Channel& current) {
  if (!current.flow || current.flow->fit(reply.psn) != Fit::ahead) return find_unpaired(reply);
  const auto flows = flows_.find({reply.dst, reply.src});
  if (flows == flows_.end() || current.paired_by_manager) return nullptr;
  // A reply that is merely ahead is usual where the capture drops packets. It moves only to a flow
  // that is waiting for that PSN, and never away from the only flow with its port.
  const int least = current.flow->src_port() == reply.src_port ? kSamePort : 1;
  const auto waiting = [&](const Channel& channel) {
    const int points = score(channel, reply.psn, reply.src_port, Fit::outstanding);
    return points >= least ? points : 0;
  };
  Channel* unpaired = search(flows->second.unpaired, false, waiting);
  return unpaired != nullptr ? unpaired : search(flows->second.paired, false, waiting);
}

Channel* Pairing::find_last_resort(const HostPair& hosts, Psn psn, std::uint16_t port) {
  const auto flows = flows_.find(hosts);
  if (flows == flows_.end()) return nullptr;
  return search(flows->second.unpaired, true, [&](const Channel& channel) {
    const int points = score(channel, psn, port, flows->second.unpaired.size() == 1 ? Fit::near : Fit::sent);
    return points > 0 && channel.flow->ends_with(psn) ? points + 1 : points;
  });
}

Channel* Pairing::only_unpaired(const HostPair& hosts) {
  const auto flows = flows_.find(hosts);
  return flows != flows_.end() && flows->second.unpaired.size() == 1 ? flows->second.unpaired.front()
                                                                     : nullptr;
}

}  // namespace fabscope::packets
