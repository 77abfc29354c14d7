// Notices a resend as it passes, in memory of a fixed size.
#pragma once

#include <array>
#include <vector>

#include "packets/dissect/packet.h"

namespace fabscope::capture {

/// The flow tracker gives its verdict late and remembers every flow, which suits a file and not a
/// watch of weeks. This knows one thing: that a sequence number has stepped back. So it takes an
/// overtaken packet for a resend too.
class ResendWatch {
 public:
  /// The packet `has_transport`.
  bool is_resend(const packets::Packet& packet);

 private:
  struct Entry {
    std::uint64_t key = 0;
    Time last_seen;
    Position highest = 0;
  };
  using Set = std::array<Entry, 4>;

  template <typename Number>
  bool steps_back(std::uint64_t key, Number number, Time now, Position furthest);

  /// When a set is full, the flow that has been silent longest is forgotten.
  std::vector<Set> sets_ = std::vector<Set>(16'384);
};

}  // namespace fabscope::capture
