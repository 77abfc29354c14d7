#include "packets/flow/reply_router.h"

#include <bit>

namespace fabscope::packets {
namespace {

using Correction = ReplyRouter::Match::Correction;

/// Whether to search again after this many replies that fitted nothing.
bool is_time_to_search(std::uint32_t replies) {
  constexpr std::uint32_t kInterval = 16;
  return replies < kInterval || replies % kInterval == 0;
}

bool is_overdue(const ConnectedReply& reply, Time now) {
  const Duration rnr_wait = reply.is_rnr_nak() ? wire::rnr_wait(reply.syndrome.detail()) : Duration();
  return now >= reply.when.time + rnr_wait + Sequence::kLongestDelay;
}

Pairing::ReplyHint hint_of(const ConnectedReply& reply) {
  return {reply.psn, reply.when.time, reply.is_refusal()};
}

}  // namespace

std::optional<ReplyRouter::Match> ReplyRouter::find_requests(Channel& channel, const ConnectedReply& reply) {
  if (channel.basis == Channel::Basis::connection_manager) return std::nullopt;
  if (channel.answered_flow() != nullptr) return find_instead(channel, hint_of(reply));
  const bool is_due = is_time_to_search(channel.replies) || reply.is_refusal();
  return is_due ? find_for_orphan(channel, hint_of(reply)) : std::nullopt;
}

std::optional<ReplyRouter::Match> ReplyRouter::find_for_orphan(Channel& channel,
                                                               const Pairing::ReplyHint& hint) {
  if (Channel* requests = pairing_.find_by_port(channel, hint))
    return Match{requests, requests->held.empty() ? Correction::strangers : Correction::none};
  if (channel.peer != nullptr && pairing_.is_sure(channel)) return std::nullopt;
  Channel* requests = pairing_.find_unanswered(channel, hint, ConnectedFlow::Fit::sent);
  if (requests == nullptr && channel.orphan_replies && !channel.orphan_replies->has_only_cnps())
    requests =
        pairing_.find_unanswered(channel, {channel.earlier_orphan, hint.time}, ConnectedFlow::Fit::sent);
  if (std::has_single_bit(channel.replies)) channel.earlier_orphan = hint.psn;
  return requests != nullptr ? std::optional(Match{requests, Correction::crossed}) : std::nullopt;
}

std::optional<ReplyRouter::Match> ReplyRouter::find_instead(Channel& channel,
                                                            const Pairing::ReplyHint& hint) {
  const ConnectedFlow& flow = *channel.peer->flow;
  const ConnectedFlow::Fit fit = flow.fit(hint.psn);
  channel.misfits = fit == ConnectedFlow::Fit::outstanding ? 0 : channel.misfits + 1;

  // A flow that has long had all its answers draws no more.
  const bool flow_is_over = fit == ConnectedFlow::Fit::sent && flow.is_over(hint.time);
  if ((fit < ConnectedFlow::Fit::ahead || flow_is_over) && is_time_to_search(channel.misfits)) {
    if (Channel* requests = pairing_.find_unanswered(
            channel, hint, flow_is_over ? ConnectedFlow::Fit::outstanding : ConnectedFlow::Fit::sent))
      return Match{requests, Correction::none};
  }
  if (channel.basis != Channel::Basis::guess) return std::nullopt;

  if (std::has_single_bit(channel.replies) || hint.is_refusal) {
    Channel* requests = pairing_.find_by_port(channel, hint);
    if (requests != nullptr && requests != channel.peer) return Match{requests, Correction::strangers};
    if (requests == nullptr && pairing_.ports_rule_out(channel, *channel.peer)) {
      disown_replies(*channel.peer);
      pairing_.unlink(channel);
      return std::nullopt;
    }
  }

  // One reply that is ahead is usual where the capture drops packets.
  constexpr std::uint32_t kMinMisfits = 3;
  const bool stays_ahead = fit == ConnectedFlow::Fit::ahead && channel.misfits % kMinMisfits == 0 &&
                           std::has_single_bit(channel.misfits / kMinMisfits);
  Channel* requests =
      stays_ahead && !pairing_.is_sure(channel) ? pairing_.find_awaiting(channel, hint) : nullptr;
  return requests != nullptr ? std::optional(Match{requests, Correction::crossed}) : std::nullopt;
}

/// Takes back the replies that the channel's peer has given to its flow.
void ReplyRouter::disown_replies(Channel& requests) {
  if (!requests.flow || requests.peer == nullptr) return;
  if (requests.flow->record().reply_packets > 0)
    requests.flow->give_replies_to(orphans_of(*requests.peer, requests.flow->record().first_seen));
  requests.flow->record().src_qp.reset();
}

void ReplyRouter::pair(Channel& replies, const Match& match) {
  Channel& requests = *match.requests;
  Channel* const other_requests = replies.peer;
  Channel* const other_replies = requests.peer;
  const bool crossed = match.correction == Correction::crossed && other_requests != nullptr &&
                       other_replies != nullptr && other_requests != &requests;
  if (crossed) {
    for (const auto& [one, other] : {std::pair{&requests, other_requests}, {&replies, other_replies}}) {
      if (one->flow && other->flow) one->flow->swap_answers(*other->flow);
    }
    pairing_.link(*other_replies, *other_requests, Channel::Basis::guess);
  } else if (match.correction != Correction::none) {
    for (Channel* end : {&requests, other_requests, &replies, other_replies}) {
      if (end != nullptr) disown_replies(*end);
    }
  }
  const bool proven = Pairing::ports_prove(replies, requests);
  pairing_.link(replies, requests, proven ? Channel::Basis::port_formula : Channel::Basis::guess);
  for (Channel* end : {&requests, other_requests, &replies, other_replies}) {
    if (end != nullptr) adopt_orphans(*end);
  }
}

void ReplyRouter::pair_as_last_resort(Channel& channel) {
  if (channel.peer != nullptr) return;
  ConnectedFlow& orphans = *channel.orphan_replies;
  const Pairing::ReplyHint hint{orphans.last_reply(), orphans.record().last_seen};
  Channel* requests = pairing_.only_unpaired(channel);
  if (!orphans.has_only_cnps()) {
    if (const auto match = find_for_orphan(channel, hint)) return pair(channel, *match);
    if (requests != nullptr && (requests->flow->fit(hint.psn) == ConnectedFlow::Fit::none ||
                                pairing_.ports_rule_out(channel, *requests)))
      return;
  }
  if (requests != nullptr) pair(channel, {requests});
}

ConnectedFlow& ReplyRouter::orphans_of(Channel& channel, Time since) {
  if (!channel.orphan_replies) {
    const HostPair& hosts = channel.key.hosts;
    model::Flow flow = flow_table_.new_flow({hosts.dst, hosts.src}, model::Transport::unknown, since);
    flow.src_qp = channel.key.qp;
    channel.orphan_replies = std::make_unique<ConnectedFlow>(std::move(flow));
  }
  return *channel.orphan_replies;
}

void ReplyRouter::adopt_orphans(Channel& channel) {
  ConnectedFlow* flow = channel.answered_flow();
  if (!channel.orphan_replies || flow == nullptr) return;
  flow->absorb(*channel.orphan_replies);
  channel.orphan_replies.reset();
  flow_table_.forget_entry();
}

void ReplyRouter::deliver(Channel& channel, const ConnectedReply& reply) {
  if (ConnectedFlow* flow = channel.answered_flow()) return flow->on_reply(reply);
  if (reply.damaged && !channel.orphan_replies) return flow_table_.count_stray();
  ConnectedFlow& orphans = orphans_of(channel, reply.when.time);
  if (!reply.is_cnp()) orphans.record().transport = transport_of(reply.opcode->service);
  orphans.on_reply(reply);
}

bool ReplyRouter::must_wait(const Channel& channel, const ConnectedReply& reply) {
  const ConnectedFlow* flow = channel.answered_flow();
  if (flow == nullptr || flow->fit(reply.psn) == ConnectedFlow::Fit::none) return false;
  return flow->is_early(reply.psn, reply.is_refusal()) ||
         (reply.asks_for_retransmission() && !pairing_.is_sure(channel));
}

/// True if the retransmission that the NAK asks for has already passed the tap. The channel is then paired
/// with it.
bool ReplyRouter::claim_by_earlier_retransmission(Channel& channel, const ConnectedReply& nak) {
  if (channel.peer != nullptr && pairing_.is_sure(channel)) return false;
  Channel* requests = pairing_.take_retransmission(channel, nak);
  if (requests != nullptr && requests != channel.peer) pair(channel, {requests, Correction::crossed});
  return requests != nullptr;
}

void ReplyRouter::route(Channel& channel, const ConnectedReply& reply) {
  release_overdue(channel, reply.when.time);
  release_ready(channel);
  if (reply.asks_for_retransmission() && claim_by_earlier_retransmission(channel, reply)) {
    deliver_waiting(channel);
    return deliver(channel, reply);
  }
  if (channel.waiting.empty() && !must_wait(channel, reply)) return deliver(channel, reply);
  channel.waiting.push(reply);
  if (reply.asks_for_retransmission() && !pairing_.is_sure(channel)) pairing_.park(channel, reply);
  while (channel.waiting.is_overfull()) deliver_first_waiting(channel);
  update_backlog(channel);
}

void ReplyRouter::deliver_first_waiting(Channel& channel) {
  const ConnectedReply reply = channel.waiting.pop();
  if (reply.asks_for_retransmission()) pairing_.unpark(channel, reply);
  if (channel.waiting.empty()) update_backlog(channel);
  deliver(channel, reply);
}

void ReplyRouter::deliver_waiting(Channel& channel) {
  while (!channel.waiting.empty()) deliver_first_waiting(channel);
}

void ReplyRouter::release_ready(Channel& channel) {
  while (is_first_ready(channel)) deliver_first_waiting(channel);
}

void ReplyRouter::release_overdue(Channel& channel, Time now) {
  for (bool searched = false; !channel.waiting.empty() && is_overdue(channel.waiting.front(), now);) {
    const Pairing::ReplyHint hint = hint_of(channel.waiting.front());
    const ConnectedFlow* flow = channel.answered_flow();
    // Its request never came. Either the capture missed that, or it was another flow's.
    if (flow != nullptr && flow->fit(hint.psn) == ConnectedFlow::Fit::ahead &&
        !std::exchange(searched, true) && !pairing_.is_sure(channel)) {
      Channel* requests = pairing_.find_awaiting(channel, hint);
      if (requests != nullptr && requests->held.empty()) pair(channel, {requests, Correction::crossed});
    }
    deliver_first_waiting(channel);
  }
}

/// A sender goes back because of a NAK, or because its answers have stopped.
void ReplyRouter::correct_by_retransmission(Channel& requests, const ConnectedRequest& request) {
  if (requests.peer != nullptr && pairing_.is_sure(requests)) return;
  if (Channel* replies = pairing_.find_parked(requests, request.psn)) {
    if (replies != requests.peer) pair(*replies, {&requests, Correction::crossed});
    return;
  }
  pairing_.note_retransmission(requests, request);
  if (requests.peer != nullptr && requests.flow->times_out_despite_answer(request)) {
    if (Channel* stuck = pairing_.find_stuck(requests, {request.psn, request.when.time})) {
      const Psn answered_up_to = requests.flow->first_unanswered();
      pair(*requests.peer, {stuck, Correction::crossed});
      stuck->flow->set_first_unanswered(answered_up_to);
    }
  }
}

void ReplyRouter::before_request(Channel& requests, const ConnectedRequest& request) {
  if (request.damaged) return;
  if (requests.flow->goes_back(request.psn)) correct_by_retransmission(requests, request);
  if (requests.peer != nullptr) release_overdue(*requests.peer, request.when.time);
  if (requests.peer == nullptr) return;

  Channel& replies = *requests.peer;
  const std::span<const Psn> naks = replies.waiting.naks();
  auto nak = std::ranges::find(naks, request.psn);
  if (nak == naks.end() || !requests.flow->acts_on_nak(request.psn, *nak))
    nak = std::ranges::find_if(naks, [&](Psn psn) { return requests.flow->acts_on_nak(request.psn, psn); });
  if (nak == naks.end()) return;
  for (const auto left = naks.end() - nak - 1; std::ssize(replies.waiting.naks()) > left;)
    deliver_first_waiting(replies);
  release_ready(replies);
}

void ReplyRouter::after_request(Channel& requests, const ConnectedRequest& request) {
  if (requests.peer == nullptr) return;
  Channel& replies = *requests.peer;
  while (is_first_ready(replies) && replies.waiting.front().psn != request.psn)
    deliver_first_waiting(replies);
  if (!is_first_ready(replies)) return;
  requests.flow->note_early_reply(elapsed(replies.waiting.front().when.time, request.when.time));
  release_ready(replies);
}

}  // namespace fabscope::packets
