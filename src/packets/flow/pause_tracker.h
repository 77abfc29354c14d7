// Adds up how long each port was told to stop sending.
#pragma once

#include <map>

#include "packets/flow/flow_table.h"

namespace fabscope::packets {

/// A pause is measured in bit times, and a capture seldom gives the link's speed. So the times are added up
/// for each speed that the link may have, and a speed is ruled out when traffic flows during its pauses.
class PauseTracker {
 public:
  explicit PauseTracker(FlowTable& flow_table) : flow_table_(flow_table) {}

  /// `link_speed` is in bits a second.
  void add(const Packet& packet, std::optional<std::uint64_t> link_speed);
  /// Whether a pause may be in force, so that `add_traffic` is worth calling.
  [[nodiscard]] bool is_watching() const { return !watched_.empty(); }
  void add_traffic(const Packet& packet);
  std::vector<model::Pauses> finish();

 private:
  /// The pauses as a link of one speed would have obeyed them.
  struct Link {
    /// Ends a pause, at `now` or when it ran out.
    void settle(Time paused_at, std::uint16_t quanta, std::optional<Time> now);

    model::PauseTimes times;
    Duration unbroken{};
    Time window_start;
    Duration in_window{};
    /// Pauses during which traffic flowed.
    std::uint64_t contradictions = 0;
  };

  /// A packet of the paused priority, for which one the other way is awaited.
  struct PendingRoundTrip {
    HostPair hosts;
    Time time;
    bool from_pauser = false;
  };

  struct State {
    void settle(std::optional<Time> now);
    /// False once the pause is over at any speed.
    bool add_traffic(const Packet& packet);

    model::Pauses pauses;
    std::vector<Link> links;  ///< slowest first
    std::optional<Time> paused_at;
    std::uint16_t quanta = 0;
    std::optional<PendingRoundTrip> round_trip;
    /// RDMA packets come from its MAC address too.
    bool sends_traffic = false;
  };

  FlowTable& flow_table_;
  std::map<std::pair<Address, std::optional<unsigned>>, State> senders_;
  std::vector<State*> watched_;
};

}  // namespace fabscope::packets
