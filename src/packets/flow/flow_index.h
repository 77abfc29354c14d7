// The flows from one host to another, filed so that finding the one that a reply answers takes a bounded
// time however many there are.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "packets/flow/channel.h"

namespace fabscope::packets {

class FlowIndex {
  using Channels = std::multimap<std::uint32_t, Channel*>;

 public:
  /// Returns false to end the search.
  using Visit = std::function<bool(Channel&)>;

  /// Where a channel is filed.
  struct Entry {
    Channels::iterator by_port;
    std::optional<Channels::iterator> unpaired;
    std::optional<std::list<Channel*>::iterator> guessed;
  };

  /// `channel` has a flow. One that holds requests is filed as unpaired too, since they may have a new peer.
  Entry add(Channel& channel);
  void remove(const Entry& entry);

  [[nodiscard]] std::size_t size() const { return by_port_.size(); }
  /// It counts no further than `most`.
  [[nodiscard]] unsigned flows_with_port(std::uint16_t port, unsigned most = 2) const;
  [[nodiscard]] Channel* only_unpaired() const {
    return unpaired_.size() == 1 ? unpaired_.begin()->second : nullptr;
  }

  /// The unpaired first, and of those the oldest first.
  void visit_by_port(std::uint16_t port, const Visit& visit) const;
  /// Those whose first PSN is nearest below `psn` first, and of those the oldest first. Gives the ones that
  /// have long been idle at `now` and stood in the way of others.
  [[nodiscard]] std::vector<Channel*> visit_unpaired(Psn psn, Time now, const Visit& visit) const;
  /// Those that are paired by a guess, the latest first.
  void visit_guessed(const Visit& visit) const;

 private:
  Channels by_port_;   ///< by twice the UDP source port, plus one if paired
  Channels unpaired_;  ///< by first PSN
  std::list<Channel*> guessed_;
};

}  // namespace fabscope::packets
