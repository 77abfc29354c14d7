#include "packets/flow/pairing.h"

namespace fabscope::packets {
namespace {

using Fit = ConnectedFlow::Fit;

constexpr int kSamePort = 8;
constexpr int kPerfect = kSamePort + static_cast<int>(Fit::awaited);

bool is_refusal(const Packet& reply) {
  const auto aeth = aeth_of(reply);
  return aeth && wire::Syndrome{aeth->get<"syndrome">()}.answer() != wire::Answer::ack;
}

/// Zero if the reply cannot be for this flow.
int score(const Channel& channel, const Packet& reply) {
  if (channel.paired_by_manager || !channel.flow->record().is_reliable()) return 0;
  const Fit fit = channel.flow->fit(reply.psn);
  const bool same_port = channel.flow->src_port() == reply.src_port;
  // A NAK names a packet that is missing, which the tap may lack too.
  const bool plausible = fit >= Fit::sent || (fit != Fit::none && same_port && is_refusal(reply));
  return plausible ? (same_port ? kSamePort : 0) + static_cast<int>(fit) : 0;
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
    refile(*end);
  }
}

Channel* Pairing::search(const Queue& queue, const Packet& reply, int score_to_beat) {
  Channel* best = nullptr;
  for (Channel* candidate : queue) {
    if (credit_ == 0) return nullptr;
    --credit_;
    if (const int points = score(*candidate, reply); points > score_to_beat) {
      score_to_beat = points;
      best = candidate;
      if (points == kPerfect) break;
    }
  }
  return best;
}

Channel* Pairing::find_unpaired(const Packet& reply) {
  const auto flows = flows_.find({reply.dst, reply.src});
  return flows == flows_.end() ? nullptr : search(flows->second.unpaired, reply, 0);
}

Channel* Pairing::find_better(const Packet& reply, const Channel& current) {
  const auto flows = flows_.find({reply.dst, reply.src});
  if (flows == flows_.end()) return nullptr;
  // A reply that is merely ahead is usual where the capture drops packets. It moves only to a flow
  // that is waiting for just that PSN, and never away from the only flow with its port.
  const bool ahead = current.flow && current.flow->fit(reply.psn) == Fit::ahead;
  const bool same_port = ahead && current.flow->src_port() == reply.src_port;
  const int score_to_beat = ahead ? (same_port ? kSamePort : 0) + static_cast<int>(Fit::sent) : 0;
  if (Channel* unpaired = search(flows->second.unpaired, reply, score_to_beat)) return unpaired;
  return ahead && !current.paired_by_manager ? search(flows->second.paired, reply, score_to_beat) : nullptr;
}

Channel* Pairing::only_unpaired(const HostPair& hosts) {
  const auto flows = flows_.find(hosts);
  return flows != flows_.end() && flows->second.unpaired.size() == 1 ? flows->second.unpaired.front()
                                                                     : nullptr;
}

}  // namespace fabscope::packets
