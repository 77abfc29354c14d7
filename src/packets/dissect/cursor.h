// The dissector's place in a packet, and its account of what it finds there.
#pragma once

#include "packets/dissect/packet.h"

namespace fabscope::packets {

/// Knows both what the capture kept and how long the packet really was, which is what tells a cut
/// packet from a malformed one. With `Detailed` it also lists each header that it passes.
template <bool Detailed>
class Cursor {
 public:
  Cursor(Packet& packet, Layers* layers, Bytes captured, std::size_t length)
      : packet_(packet), layers_(layers), rest_(captured), length_(length) {}

  [[nodiscard]] Packet& packet() const { return packet_; }
  /// What was captured from here on.
  [[nodiscard]] Bytes rest() const { return rest_; }
  /// What was on the wire from here on; never less than `rest().size()`.
  [[nodiscard]] std::size_t length() const { return length_; }

  /// Steps over a header, or marks the packet as cut or malformed there.
  template <const wire::Layout& Header>
  wire::MaybeView<Header> take() {
    const auto header = wire::View<Header>::of(rest_);
    list(Header, up_to(rest_, Header.size));
    skip(Header.size, Header.title.data());
    return header;
  }

  bool skip(std::size_t count, const char* what) {
    if (count > rest_.size()) [[unlikely]] {
      if (count > length_ && !shortened_) return malformed("the packet ends inside its headers");
      packet_.status = Status::cut;
      packet_.problem = what;
      return false;
    }
    rest_ = rest_.subspan(count);
    length_ -= count;
    return true;
  }

  /// A header says that `length` bytes follow. More than that is padding or a frame check sequence.
  /// Fewer is malformed, unless only an ICRC is gone or the packet may have been shortened.
  bool limit(std::size_t length, const char* problem) {
    if (length > length_ + wire::kIcrc.size && !shortened_) [[unlikely]] {
      return malformed(problem);
    }
    restart(length);
    return true;
  }

  bool malformed(const char* problem) {
    packet_.status = Status::malformed;
    packet_.problem = problem;
    return false;
  }

  /// A switch may have cut what follows short, and kept no trace of its length. This holds until a header
  /// gives the length.
  void expect_shortened() { shortened_ = true; }

  /// A network header says that `length` bytes follow. If the frame is shorter, a mirror port has cut it,
  /// unless no frame could be that long.
  void expect_at_least(std::size_t length) {
    constexpr std::size_t kLargestJumboFrame = 16'384;
    shortened_ = false;
    if (length > length_ && length <= kLargestJumboFrame) [[unlikely]] {
      length_ = length;
    }
  }

  /// What follows is another packet, of which `captured` was kept.
  void enter(Bytes captured, std::size_t length) {
    rest_ = captured;
    restart(length);
  }

  /// What follows is a whole packet of this length on the wire, perhaps padded or cut.
  void restart(std::size_t length) {
    rest_ = up_to(rest_, length);
    length_ = length;
    shortened_ = false;
  }

  void list(const wire::Layout& layout, Bytes bytes) {
    if constexpr (Detailed) layers_->push_back({&layout, bytes});
  }

  /// Adds something that tells one sighting of a packet from another.
  void seen_from(std::uint32_t detail) { packet_.vantage = (packet_.vantage * 0x01000193) + detail + 1; }

 private:
  Packet& packet_;
  Layers* layers_;
  Bytes rest_;
  std::size_t length_;
  bool shortened_ = false;
};

}  // namespace fabscope::packets
