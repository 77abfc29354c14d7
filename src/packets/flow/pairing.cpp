#include "packets/flow/pairing.h"

#include <cmath>

#include "packets/flow/source_ports.h"

namespace fabscope::packets {
namespace {

using Fit = ConnectedFlow::Fit;
using Basis = Channel::Basis;

bool can_be_paired(const Channel& requests) {
  return requests.basis != Basis::connection_manager && requests.flow->record().is_reliable();
}

bool holds(const Channel& requests, Psn psn) {
  const Position first = requests.held.front().psn.value();
  const Position at = psn.near(first);
  return at >= first && at <= requests.held.back().psn.near(first);
}

/// Of the NAKs, or the retransmissions, that name one PSN.
constexpr int kMaxTried = 8;
constexpr int kBestFit = 5;

/// From zero, if the reply fits the channel's flow less than `least`, to `kBestFit`.
int fit_score(const Channel& requests, const Pairing::ReplyHint& hint, Fit least) {
  if (!can_be_paired(requests)) return 0;
  if (!requests.held.empty()) return holds(requests, hint.psn) ? 2 : 0;
  const ConnectedFlow& flow = *requests.flow;
  const Fit fit = flow.fit(hint.psn);
  if (fit < least || (least >= Fit::sent && flow.is_beyond(hint.psn))) return 0;
  if (fit < Fit::outstanding) return 1;
  if (flow.idle(hint.time) >= Sequence::kLongestDelay) return 3;
  return hint.is_refusal || flow.next_answer_is(hint.psn) ? kBestFit : 4;
}

}  // namespace

/// Unrelated ports match by chance too, the more often the more flows there are.
bool Pairing::Direction::has_symmetric_ports() const {
  if (formula_seen) return true;
  const double unmatched_by_chance = std::exp(-static_cast<double>(flows.size()) / kSourcePorts);
  return matched_ports > 0 &&
         unmatched_ports <= 0.75 * unmatched_by_chance * (matched_ports + unmatched_ports);
}

void Pairing::file(Channel& channel) {
  if (!channel.flow) return;
  remove(channel);
  index_entries_[&channel] = direction_of(channel).flows.add(channel);
  if (channel.peer != nullptr) channel.flow->record().src_qp = channel.peer->key.qp;
}

void Pairing::remove(Channel& channel) {
  if (const auto entry = index_entries_.extract(&channel)) direction_of(channel).flows.remove(entry.mapped());
}

void Pairing::link(Channel& one, Channel& other, Basis basis) {
  unlink(one);
  unlink(other);
  one.peer = &other;
  other.peer = &one;
  for (Channel* end : {&one, &other}) {
    end->basis = basis;
    end->replies = end->misfits = 0;
    file(*end);
    if (basis == Basis::port_formula && one.src_port == other.src_port)
      direction_of(*end).formula_seen = true;
  }
  update_backlog(one);
}

void Pairing::unlink(Channel& channel) {
  if (channel.peer == nullptr) return;
  for (Channel* end : {channel.peer, &channel}) {
    end->peer = nullptr;
    end->basis = Basis::guess;
    end->replies = end->misfits = 0;
    end->agreed_mtu.reset();
    if (end->flow) end->flow->doubt_responses();
    update_backlog(*end);
    file(*end);
  }
}

bool Pairing::is_sure(const Channel& channel) {
  if (channel.basis != Basis::guess) return true;
  return channel.src_port == channel.peer->src_port &&
         direction_of(channel).flows.flows_with_port(channel.src_port) <= 1 &&
         direction_answered_by(channel).flows.flows_with_port(channel.src_port) <= 1;
}

bool Pairing::ports_rule_out(const Channel& replies, const Channel& requests) {
  return replies.src_port != requests.src_port && direction_of(requests).has_symmetric_ports() &&
         !ports_prove(replies, requests);
}

bool Pairing::ports_prove(const Channel& replies, const Channel& requests) {
  const std::uint16_t shared = port_of_connection(replies.key.qp, requests.key.qp);
  return (replies.src_port == shared && requests.src_port == shared) ||
         (requests.src_port == soft_roce_port(replies.key.qp) &&
          replies.src_port == soft_roce_port(requests.key.qp));
}

Channel* Pairing::find_by_port(Channel& replies, const ReplyHint& hint) {
  if (replies.src_port == 0) return nullptr;
  Direction& direction = direction_answered_by(replies);
  // Where every flow has one port, the formula would give it for some wrong pair by chance.
  constexpr unsigned kCrowded = 12;
  const unsigned flows = direction.flows.flows_with_port(replies.src_port, kCrowded);
  using Match = Channel::PortMatch;
  if (const Match match = flows > 0 ? Match::found : Match::none; match > replies.port_match) {
    if (replies.port_match == Match::none) --direction.unmatched_ports;
    ++(match == Match::found ? direction.matched_ports : direction.unmatched_ports);
    replies.port_match = match;
  }

  if (flows == kCrowded) return nullptr;

  Channel* found = nullptr;
  const bool port_decides = flows == 1 && direction.has_symmetric_ports();
  const auto visit = [&](Channel& requests) {
    if (fit_score(requests, hint, Fit::near) == 0) return true;
    if (ports_prove(replies, requests)) {
      found = &requests;
      return false;
    }
    const bool is_taken = requests.peer != nullptr && requests.peer != &replies && is_sure(requests);
    if (port_decides && requests.src_port == replies.src_port && !is_taken) found = &requests;
    return true;
  };
  direction.flows.visit_by_port(replies.src_port, visit);
  // Among thousands of flows, Soft-RoCE's formula too would fit some wrong pair.
  constexpr std::size_t kMaxSoftFlows = 1024;
  if (direction.flows.size() <= kMaxSoftFlows && (found == nullptr || !ports_prove(replies, *found)))
    direction.flows.visit_by_port(soft_roce_port(replies.key.qp), visit);
  return found;
}

Channel* Pairing::search_unpaired(Direction& direction, const ReplyHint& hint, int best,
                                  const std::function<int(const Channel&)>& score) {
  Channel* found = nullptr;
  int highest = 0;
  const std::vector<Channel*> idle = direction.flows.visit_unpaired(hint.psn, hint.time, [&](Channel& each) {
    if (const int points = score(each); points > highest) {
      highest = points;
      found = &each;
    }
    return highest < best;
  });
  // Flows whose replies never pass the tap would otherwise hide the rest for good.
  for (Channel* each : idle) file(*each);
  return found;
}

Channel* Pairing::search_guessed(const Direction& direction,
                                 const std::function<bool(const Channel&)>& suits) {
  Channel* found = nullptr;
  direction.flows.visit_guessed([&](Channel& each) {
    if (each.held.empty() && suits(each) && !is_sure(each)) found = &each;
    return found == nullptr;
  });
  return found;
}

Channel* Pairing::find_unanswered(const Channel& replies, const ReplyHint& hint, Fit least) {
  Direction& direction = direction_answered_by(replies);
  const bool other_ports_count = !direction.has_symmetric_ports();
  const auto score = [&](const Channel& requests) {
    const bool same_port = requests.src_port == replies.src_port;
    if (&requests == replies.peer || (!same_port && !other_ports_count)) return 0;
    // A NAK names a packet that is missing, which the tap may lack too.
    return fit_score(requests, hint, hint.is_refusal && same_port && least == Fit::sent ? Fit::near : least);
  };

  Channel* found = nullptr;
  int highest = 0;
  if (replies.src_port != 0) {
    direction.flows.visit_by_port(replies.src_port, [&](Channel& each) {
      if (const int points = each.peer == nullptr || !each.held.empty() ? score(each) : 0; points > highest) {
        highest = points;
        found = &each;
      }
      return highest < kBestFit;
    });
  }
  if (highest < kBestFit) {
    Channel* other = search_unpaired(direction, hint, kBestFit, score);
    if (found == nullptr ||
        (other != nullptr && other->src_port == replies.src_port && score(*other) > highest))
      found = other;
  }
  if (found != nullptr) return found;
  // It may have been paired, wrongly, for the sake of the requests that run the other way.
  return search_guessed(direction,
                        [&](const Channel& each) { return !each.flow->is_answered() && score(each) > 1; });
}

Channel* Pairing::find_awaiting(const Channel& replies, const ReplyHint& hint) {
  if (Channel* unanswered = find_unanswered(replies, hint, Fit::outstanding)) return unanswered;
  return search_guessed(direction_answered_by(replies), [&](const Channel& each) {
    return &each != replies.peer && fit_score(each, hint, Fit::outstanding) > 0 &&
           !ports_rule_out(replies, each);
  });
}

Channel* Pairing::find_stuck(const Channel& requests, const ReplyHint& retransmission) {
  const auto suits = [&](const Channel& each) {
    return &each != &requests && each.held.empty() && can_be_paired(each) &&
           each.flow->is_stuck_at(retransmission.psn, retransmission.time) &&
           !ports_rule_out(*requests.peer, each);
  };
  Direction& direction = direction_of(requests);
  if (Channel* paired = search_guessed(direction, suits)) return paired;
  return search_unpaired(direction, retransmission, 1,
                         [&](const Channel& each) { return suits(each) ? 1 : 0; });
}

Channel* Pairing::only_unpaired(const Channel& replies) {
  Channel* requests = direction_answered_by(replies).flows.only_unpaired();
  return requests != nullptr && requests->peer == nullptr && can_be_paired(*requests) ? requests : nullptr;
}

void Pairing::park(Channel& replies, const ConnectedReply& nak) {
  direction_answered_by(replies).parked[{nak.psn.value(), nak.when.frame, replies.key.qp}] = &replies;
}

void Pairing::unpark(const Channel& replies, const ConnectedReply& nak) {
  direction_answered_by(replies).parked.erase({nak.psn.value(), nak.when.frame, replies.key.qp});
}

Channel* Pairing::find_parked(const Channel& requests, Psn psn) {
  // The tap may have missed the first packets of the retransmission.
  constexpr Position kMaxMissed = 8;
  const auto& parked = direction_of(requests).parked;
  for (Position missed = 0; missed <= kMaxMissed && !parked.empty(); ++missed) {
    const Psn asked_for(psn.value() - missed);
    if (requests.peer != nullptr && std::ranges::count(requests.peer->waiting.naks(), asked_for) > 0)
      return requests.peer;
    auto at = parked.lower_bound({asked_for.value(), 0, 0});
    for (int left = kMaxTried; left > 0 && at != parked.end() && std::get<0>(at->first) == asked_for.value();
         --left, ++at) {
      if (!ports_rule_out(*at->second, requests)) return at->second;
    }
  }
  return nullptr;
}

void Pairing::note_retransmission(Channel& requests, const ConnectedRequest& request) {
  constexpr std::size_t kMaxRetransmissions = 4096;
  Direction& direction = direction_of(requests);
  // With adaptive routing, most packets that go back are merely late.
  if (!direction.has_naks && !requests.flow->has_seen(request.psn)) return;
  if (direction.retransmissions.size() == kMaxRetransmissions) direction.retransmissions.clear();
  direction.retransmissions.emplace(request.psn.value(), std::pair(&requests, request.when.time));
}

Channel* Pairing::take_retransmission(const Channel& replies, const ConnectedReply& nak) {
  Direction& direction = direction_answered_by(replies);
  direction.has_naks = true;
  auto& retransmissions = direction.retransmissions;
  auto found = retransmissions.end();
  auto at = retransmissions.lower_bound(nak.psn.value());
  for (int left = kMaxTried; left > 0 && at != retransmissions.end() && at->first == nak.psn.value();
       --left) {
    const auto& [requests, time] = at->second;
    if (!requests->flow || elapsed(time, nak.when.time) >= Sequence::kLongestDelay) {
      at = retransmissions.erase(at);
      continue;
    }
    const bool is_free = requests->held.empty() && (requests->peer == nullptr || !is_sure(*requests));
    if (requests == replies.peer ||
        (found == retransmissions.end() && is_free && !ports_rule_out(replies, *requests)))
      found = at;
    ++at;
  }
  return found == retransmissions.end() ? nullptr : retransmissions.extract(found).mapped().first;
}

}  // namespace fabscope::packets
