// Finds the flow that a reply answers when the capture lacks the connection's set-up.
#pragma once

#include <list>
#include <unordered_map>

#include "packets/flow/channel.h"

namespace fabscope::packets {

/// Goes by the PSN and, since NCCL and UCX start many connections at the same one, by the UDP source
/// port, which Linux makes the same in both directions. While several flows fit alike it waits, since a
/// wrong guess would show as faults in both; a NAK cannot wait, and goes to the oldest.
class Pairing {
 public:
  /// `channel` has a new flow that replies may answer.
  void add(Channel& channel);
  /// Its flow is over.
  void remove(Channel& channel);

  /// The unpaired channel whose flow `reply` answers best, if any does.
  Channel* find_unpaired(const Packet& reply);

  /// `reply` does not suit the flow that it was paired with. Gives a channel, paired by PSN or not at
  /// all, whose flow it suits better.
  Channel* find_better(const Packet& reply, const Channel& current);

  /// At the end: the unpaired channel that best suits replies from `hosts.dst` which ended at this PSN.
  Channel* find_last_resort(const HostPair& hosts, Psn psn, std::uint16_t port);

  /// The only unpaired channel from `hosts.src` to `hosts.dst`, if there is just one.
  Channel* only_unpaired(const HostPair& hosts);

  /// Makes each the other's peer, and leaves their former peers unpaired.
  void link(Channel& one, Channel& other);
  void unlink(Channel& channel);

  /// Each packet pays for some searching, which keeps the total linear in the capture's size.
  void earn(std::size_t packets) { credit_ += 32 * packets; }

 private:
  using Queue = std::list<Channel*>;

  struct Flows {
    Queue unpaired;
    Queue paired;
  };

  struct Place {
    Queue* queue = nullptr;
    Queue::iterator at;
  };

  /// The channel with the highest score above zero. If several have it, the oldest or none.
  template <typename Score>
  Channel* search(const Queue& queue, bool settle_ties, Score score);
  void refile(Channel& channel);

  std::unordered_map<HostPair, Flows, OwnHash> flows_;
  std::unordered_map<const Channel*, Place> places_;
  std::size_t credit_ = 300'000'000;
};

}  // namespace fabscope::packets
