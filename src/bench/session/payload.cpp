#include "bench/session/payload.h"

namespace fabscope::bench {

Payload::Payload(MutableBytes room) : start_(room.data()), size_(room.size() - room_for(0)) {
  // Both ends must make the same bytes, so this is part of the protocol: xorshift64, little-endian.
  std::uint64_t state = 0x9e37'79b9'7f4a'7c15;
  for (std::size_t at = 0; at + sizeof state <= room.size(); at += sizeof state) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    put_bytes(&room[at], state, std::endian::little);
  }
  for (std::size_t number = 0; number <= 255 && number * kStep < room.size(); ++number)
    room[number * kStep] = static_cast<std::uint8_t>(number);
}

void touch(Bytes bytes) {
  const volatile std::uint8_t* const start = bytes.data();
  for (std::size_t at = 0; at < bytes.size(); at += 64) static_cast<void>(start[at] + 0);
}

}  // namespace fabscope::bench
