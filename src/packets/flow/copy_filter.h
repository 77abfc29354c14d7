// Tells a packet that the capture saw twice from one that was sent twice.
#pragma once

#include "packets/dissect/packet.h"

namespace fabscope::packets {

/// `tcpdump -i any` sees a packet on a bond, its member and its VLAN, and a mirror may copy both the
/// way in and the way out. One direction of one queue pair is therefore believed from one vantage
/// at a time: that which last showed something new.
class CopyFilter {
 public:
  [[gnu::always_inline]] bool is_copy(const Packet& packet) {
    const bool is_new = packet.psn.near(highest_) > highest_;
    if (packet.vantage != vantage_) [[unlikely]] {
      if (!is_new && elapsed(last_time_, packet.time) < kLongestLag) return true;
      vantage_ = packet.vantage;
    }
    // After a pause the sender may have started anew, anywhere.
    if (is_new || packet.time - last_time_ >= kLongestLag) highest_ = packet.psn.value();
    last_time_ = packet.time;
    return false;
  }

  /// How far beyond the highest so far.
  [[nodiscard]] Position ahead(Psn psn) const { return psn.near(highest_) - highest_; }

 private:
  /// Between two sightings of a packet. A vantage that is silent for longer has lost the flow.
  static constexpr Duration kLongestLag = 20ms;

  Time last_time_ = Time() - kLongestLag;
  std::uint32_t highest_ = 0;
  std::uint32_t vantage_ = 0;
};

}  // namespace fabscope::packets
