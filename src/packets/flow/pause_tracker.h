// Adds up how long each port was told to stop sending.
#pragma once

#include <map>

#include "packets/flow/ledger.h"

namespace fabscope::packets {

class PauseTracker {
 public:
  explicit PauseTracker(Ledger& ledger) : ledger_(ledger) {}

  /// `link_speed` is in bits a second.
  void add(const Packet& packet, std::optional<std::uint64_t> link_speed);
  std::vector<evidence::Pauses> finish();

 private:
  struct State {
    /// Ends the pause that is in force, at `now` or when it ran out.
    void settle(std::optional<Time> now);

    evidence::Pauses pauses;
    std::optional<Time> paused_at;
    Duration likely_length{};
    Duration longest_length{};
    Duration unbroken{};
    Time window_start;
    Duration in_window{};
  };

  Ledger& ledger_;
  std::map<std::pair<Address, std::optional<unsigned>>, State> senders_;
};

}  // namespace fabscope::packets
