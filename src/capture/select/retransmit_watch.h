// Notices a retransmission as it passes, in memory of a fixed size.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "packets/dissect/packet.h"

namespace fabscope::capture {

struct Retransmission {
  /// For the first packet of an RC or XRC sender's retry after a time-out: how many in a row there have
  /// been on that packet. Otherwise zero, and the rest is not set.
  unsigned timeouts = 0;
  /// Since the try before.
  Duration wait{};
  /// The furthest that the sender has got.
  Psn highest;
};

/// The flow tracker gives its verdict late and remembers every flow, which suits a file and not a
/// watch of weeks. This knows one thing: that a sequence number has stepped back. So it takes an
/// overtaken packet for a retransmission too.
class RetransmitWatch {
 public:
  /// After a longer silence than this, the queue pair may be serving a new connection.
  static constexpr Duration kLongSilence = 30s;

  /// The packet `has_transport`.
  std::optional<Retransmission> observe(const packets::Packet& packet);

 private:
  struct Entry {
    std::uint64_t key = 0;
    Time last_seen;
    /// The last retry after a time-out: when, and from which packet.
    Time retried_at;
    Psn retried;
    std::uint32_t timeouts = 0;
    std::uint32_t highest = 0;
    std::uint32_t previous = 0;
  };
  using Set = std::array<Entry, 4>;

  /// An RNR NAK, which explains a retry until its wait is well over.
  struct RnrWait {
    std::uint64_t key = 0;
    Time until;
  };

  Entry& entry_for(std::uint64_t key);
  template <typename Number>
  static bool steps_back(Entry& entry, Number number, Time now, Position furthest);
  std::optional<Retransmission> observe_connected(const packets::Packet& packet, std::uint64_t channel);
  Retransmission count_timeout(Entry& entry, const packets::Packet& packet, Duration silence) const;

  /// When a set is full, the flow that has been silent longest is forgotten.
  std::vector<Set> sets_ = std::vector<Set>(16'384);
  std::vector<RnrWait> rnr_waits_ = std::vector<RnrWait>(4096);
};

}  // namespace fabscope::capture
