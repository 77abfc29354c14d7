// The frames in which MADs travel to and from a Fabric Executive over TCP.
#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "wire/field.h"

namespace fabscope::wire::opa {

inline constexpr std::uint16_t kExecutivePort = 3245;
inline constexpr std::uint32_t kFrameMagic = 0x31e0cc01;
inline constexpr std::size_t kLongestFrame = std::size_t{1} << 30;

inline constexpr std::array kFrameFields{hex("magic", 0, 32), dec("frame_length", 4, 32),
                                         hex("version", 8, 32), dec("mad_length", 12, 32)};
inline constexpr Layout kFrame{"Fabric Executive frame", "", 24, kFrameFields};

std::vector<std::uint8_t> framed(Bytes mad);

/// Finds the MADs in a stream that arrives in pieces. Memory follows what has arrived, not what is claimed.
class FrameReader {
 public:
  void feed(Bytes bytes);

  /// The next MAD, valid until `feed`, or nothing until more is fed. After an error the stream is lost.
  Result<std::optional<Bytes>> next();

  /// What has arrived of frames that `next` has not given.
  [[nodiscard]] std::size_t pending() const { return buffer_.size() - start_; }

 private:
  std::vector<std::uint8_t> buffer_;
  std::size_t start_ = 0;
};

}  // namespace fabscope::wire::opa
