// How a packet in one file relates to the flows of another.
#pragma once

#include <cstdint>

namespace fabscope::packets {

enum class Continuity : std::uint8_t {
  unrelated,  ///< it is of no flow there
  repeats,    ///< that flow was past it long before the other file ended
  skips,      ///< it is of that flow, and comes well after its end
  follows,    ///< it is about what that flow would send next, or again
  next,       ///< it is the very next of that flow
};

}  // namespace fabscope::packets
