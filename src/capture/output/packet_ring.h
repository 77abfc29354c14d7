// The latest packets, in memory of a fixed size.
#pragma once

#include <vector>

#include "model/live_capture.h"
#include "packets/file/record.h"

namespace fabscope::capture {

/// A queue of packets, and of the drops between them. Each entry lies in one piece.
class PacketRing {
 public:
  struct Entry {
    /// If not zero, the entry stands for this many drops, and holds no packet.
    std::uint64_t dropped = 0;
    model::DropPlace place = model::DropPlace::kernel;
    packets::Record record;
  };

  /// Holds any one packet.
  static constexpr std::size_t kSmallest = std::size_t{2} * packets::kLargestRecord;

  /// Takes all its memory now, so that a lack of it shows at the start and not in the night.
  explicit PacketRing(std::size_t capacity) : bytes_(capacity) {}

  [[nodiscard]] bool empty() const { return entries_ == 0; }
  /// Of the packets alone.
  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }
  /// False if there is no room until some have been taken out.
  bool push(const Entry& entry);
  /// The oldest, whose data lives until the next `push`. The ring must not be empty.
  Entry pop();

 private:
  std::vector<std::uint8_t> bytes_;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  /// While the newer entries lie before the older: where the older end.
  std::optional<std::size_t> wrap_;
  std::size_t entries_ = 0;
  std::uint64_t packets_ = 0;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace fabscope::capture
