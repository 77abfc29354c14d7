// What the messages of a test hold.
#pragma once

#include "base/bytes.h"

namespace fabscope::bench {

/// 256 different messages of any size, as windows on one pattern that never changes. Each starts with its own
/// number, so a sender need write nothing and a receiver can check a message without knowing its turn.
class Payload {
 public:
  static constexpr std::size_t room_for(std::size_t size) { return size + (255 * kStep); }
  static constexpr std::size_t offset_of(std::uint8_t number) { return number * kStep; }

  /// Fills `room`, which must outlive it.
  explicit Payload(MutableBytes room);

  [[nodiscard]] Bytes message(std::uint8_t number) const { return {start_ + offset_of(number), size_}; }

 private:
  /// Keeps every message on a cache line.
  static constexpr std::size_t kStep = 64;

  const std::uint8_t* start_;
  std::size_t size_;
};

/// Reads every cache line.
void touch(Bytes bytes);

}  // namespace fabscope::bench
