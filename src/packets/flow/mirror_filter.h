// Takes the second copy of each packet out of a capture that has everything twice.
#pragma once

#include <span>
#include <unordered_map>

#include "packets/dissect/packet.h"

namespace fabscope::packets {

/// A mirror of both the way in and the way out gives two copies that nothing tells apart, and the
/// second looks like a retransmission. Only the capture as a whole gives it away, so this judges its start.
class MirrorFilter {
 public:
  /// Call it with each batch before `is_copy`. Once it has made up its mind, it does nothing.
  void judge(std::span<const Packet> packets);

  [[nodiscard]] bool is_active() const { return verdict_ == Verdict::doubled; }

  /// Only for a capture that is doubled, and a packet with a transport header.
  bool is_copy(const Packet& packet);

 private:
  enum class Verdict : std::uint8_t { undecided, single, doubled };

  Verdict verdict_ = Verdict::undecided;
  /// When each packet was seen whose copy is still to come, by its signature.
  std::unordered_map<std::uint64_t, Time> awaited_;
};

}  // namespace fabscope::packets
