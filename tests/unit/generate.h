// Random inputs for the property tests. They come from RapidCheck, so a seed repeats them.
#pragma once

#include <rapidcheck.h>

#include <random>

#include "support/frames.h"

namespace fabscope::test {

inline std::size_t any_below(std::size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}

/// Half are small numbers, so that lengths fit, sequence numbers meet and enumerations are hit.
inline Buffer any_bytes(std::size_t size) {
  Buffer bytes(size);
  std::mt19937 random(static_cast<std::uint32_t>(any_below(UINT32_MAX)));
  for (std::uint8_t& byte : bytes) {
    const unsigned shift = random() % 2 == 0 ? 24 : 29;
    byte = static_cast<std::uint8_t>(random() >> shift);
  }
  return bytes;
}

/// With up to five bytes changed.
inline Buffer mutated(Buffer bytes) {
  for (std::size_t count = any_below(6); count > 0; --count)
    bytes[any_below(bytes.size())] = static_cast<std::uint8_t>(any_below(256));
  return bytes;
}

}  // namespace fabscope::test
