// What is done to a sniffed packet before the filters see it.
#pragma once

#include "capture/source/source.h"

namespace fabscope::capture {

/// Takes an InfiniBand packet out of the raw packet in which a switch has mirrored it, and sets its
/// `interface` to 1. Any other packet is left alone.
void decapsulate(packets::Record& record);

/// A sniffer flow gives both directions and does not say which is which, so the source address must.
struct DirectionFilter {
  /// A directed-route packet has the permissive LID both ways, and passes either way.
  [[nodiscard]] bool passes(const packets::Record& record) const;

  Direction direction = Direction::both;
  /// The port's MAC address, or its first LID.
  std::uint64_t own_address = 0;
  std::uint8_t lid_mask_bits = 0;
};

}  // namespace fabscope::capture
