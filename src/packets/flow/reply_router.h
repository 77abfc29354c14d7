// Gives each reply to the flow that it answers, in its true place among that flow's requests.
#pragma once

#include "packets/flow/pairing.h"

namespace fabscope::packets {

/// Two things keep a reply from going to its flow at once. A mirror may show it before the request that it
/// answers, so it waits for that. And where the pairing is a guess, a NAK waits for the retransmission that
/// shows whose it is. Neither waits longer than `Sequence::kLongestDelay`.
class ReplyRouter {
 public:
  /// A channel for some replies to be paired with.
  struct Match {
    /// What was wrong with the pairings that it undoes.
    enum class Correction : std::uint8_t {
      none,       ///< nothing: the queue pair has gone on to another connection
      strangers,  ///< the former peers had nothing to do with the two
      crossed,    ///< the former peers belong with each other
    };

    Channel* requests = nullptr;
    Correction correction = Correction::none;
  };

  ReplyRouter(FlowTable& flow_table, Pairing& pairing) : flow_table_(flow_table), pairing_(pairing) {}

  /// Nothing if the channel's pairing, or its lack of one, should stand.
  std::optional<Match> find_requests(Channel& channel, const ConnectedReply& reply);
  void pair(Channel& replies, const Match& match);
  /// At the end, for a channel with orphan replies that never singled out a flow.
  void pair_as_last_resort(Channel& channel);

  /// Delivers the reply, or makes it wait.
  void route(Channel& channel, const ConnectedReply& reply);
  /// To the flow of the channel's peer, or else to its orphans.
  void deliver(Channel& channel, const ConnectedReply& reply);
  void deliver_waiting(Channel& channel);
  /// Delivers the channel's replies that have waited too long by `now`.
  void release_overdue(Channel& channel, Time now);
  /// Gives the channel's orphan replies to the flow that they are now known to answer.
  void adopt_orphans(Channel& channel);

  // For a request that is out of turn, or on a channel with a backlog.

  void before_request(Channel& requests, const ConnectedRequest& request);
  void after_request(Channel& requests, const ConnectedRequest& request);

 private:
  std::optional<Match> find_for_orphan(Channel& channel, const Pairing::ReplyHint& hint);
  std::optional<Match> find_instead(Channel& channel, const Pairing::ReplyHint& hint);
  void correct_by_retransmission(Channel& requests, const ConnectedRequest& request);
  bool claim_by_earlier_retransmission(Channel& channel, const ConnectedReply& nak);
  void disown_replies(Channel& requests);
  void deliver_first_waiting(Channel& channel);
  bool must_wait(const Channel& channel, const ConnectedReply& reply);
  bool is_first_ready(const Channel& channel) {
    return !channel.waiting.empty() && !must_wait(channel, channel.waiting.front());
  }
  void release_ready(Channel& channel);
  ConnectedFlow& orphans_of(Channel& channel, Time since);

  FlowTable& flow_table_;
  Pairing& pairing_;
};

}  // namespace fabscope::packets
