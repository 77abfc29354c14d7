// Finds the flow that a reply answers when the capture lacks the connection's set-up.
#pragma once

#include <unordered_map>

#include "packets/flow/flow_index.h"

namespace fabscope::packets {

/// Goes by the UDP source port and by the PSN. NCCL and UCX start many connections at the same PSN, and
/// InfiniBand has no port, so often several flows fit. The oldest is then taken, as a guess that later
/// packets may correct: flows that run in step are alike until something goes wrong, and the one that
/// retransmits shows whose the NAK was. Every search looks at a bounded number of flows.
class Pairing {
 public:
  /// What a reply shows of its flow.
  struct ReplyHint {
    Psn psn;
    Time time;
    bool is_refusal = false;
  };

  /// Call it when `channel` has a new flow, or has begun or ceased to hold requests.
  void file(Channel& channel);
  /// Its flow is over.
  void remove(Channel& channel);

  /// Makes each the other's peer, and leaves their former peers unpaired.
  void link(Channel& one, Channel& other, Channel::Basis basis);
  void unlink(Channel& channel);

  /// Whether no other flow could be the one that the channel's packets belong with. It has a peer.
  [[nodiscard]] bool is_sure(const Channel& channel);
  /// Whether their ports differ, between hosts that give both directions of a connection the same.
  [[nodiscard]] bool ports_rule_out(const Channel& replies, const Channel& requests);
  /// Whether their ports are what Linux would derive from their queue pair numbers.
  [[nodiscard]] static bool ports_prove(const Channel& replies, const Channel& requests);

  /// The channel whose flow is singled out by the port of `replies`, whether or not it is paired.
  Channel* find_by_port(Channel& replies, const ReplyHint& hint);
  /// The channel without replies whose flow the reply fits best, if it fits any at least that well.
  Channel* find_unanswered(const Channel& replies, const ReplyHint& hint, ConnectedFlow::Fit least);
  /// A channel, paired by a guess or not at all, whose flow has sent this PSN and had no answer for it.
  Channel* find_awaiting(const Channel& replies, const ReplyHint& hint);
  /// Another such channel, whose answers stop just where `requests` has gone back to after a time-out.
  Channel* find_stuck(const Channel& requests, const ReplyHint& retransmission);
  /// The only unpaired channel that `replies` could answer, if there is just one.
  Channel* only_unpaired(const Channel& replies);

  // NAKs whose flow is not sure are parked until a flow goes back to their PSN.

  void park(Channel& replies, const ConnectedReply& nak);
  /// Does nothing for a NAK that is not parked.
  void unpark(const Channel& replies, const ConnectedReply& nak);
  /// The channel of the parked NAK that a retransmission from `psn` best answers.
  Channel* find_parked(const Channel& requests, Psn psn);

  // A mirror that delays replies shows the retransmission first.

  /// The flow has gone back, and no parked NAK asked for that.
  void note_retransmission(Channel& requests, const ConnectedRequest& request);
  /// The channel of such a retransmission, lately, from the NAK's PSN. It is given only once.
  Channel* take_retransmission(const Channel& replies, const ConnectedReply& nak);

 private:
  /// The flows from one host to another.
  struct Direction {
    /// Whether the two hosts give both directions of a connection the same port.
    [[nodiscard]] bool has_symmetric_ports() const;

    FlowIndex flows;
    /// By PSN, frame and queue pair.
    std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, Channel*> parked;
    /// By PSN.
    std::multimap<std::uint32_t, std::pair<Channel*, Time>> retransmissions;
    /// Channels of replies whose port some flow has, and those whose port none has.
    std::uint32_t matched_ports = 0;
    std::uint32_t unmatched_ports = 0;
    bool formula_seen = false;
    bool has_naks = false;
  };

  Direction& direction_of(const Channel& requests) { return directions_[requests.key.hosts]; }
  Direction& direction_answered_by(const Channel& replies) {
    return directions_[{replies.key.hosts.dst, replies.key.hosts.src}];
  }
  /// The first, among those with the highest score above zero. A score of `best` ends the search.
  Channel* search_unpaired(Direction& direction, const ReplyHint& hint, int best,
                           const std::function<int(const Channel&)>& score);
  Channel* search_guessed(const Direction& direction, const std::function<bool(const Channel&)>& suits);

  std::unordered_map<HostPair, Direction, OwnHash> directions_;
  std::unordered_map<const Channel*, FlowIndex::Entry> index_entries_;
};

}  // namespace fabscope::packets
