// What the other flows between two hosts say of those that have stalled.
#pragma once

#include <unordered_map>

#include "model/capture.h"

namespace fabscope::rules {

/// A payload of this size fits any Ethernet but a tunnel's.
inline constexpr std::uint32_t kUsuallyFits = 1024;

struct Siblings {
  /// A flow between the same hosts that got through while the stalled one did not. Null if they all fell
  /// silent together, or say nothing either way.
  const model::Flow* witness = nullptr;
  /// The largest payload of those that went the same way, if any did.
  std::optional<std::uint32_t> largest_through;
  /// The flows that stalled on that way at that time, this one included.
  std::size_t stalled = 0;
  /// Whether other flows on that way had been at work until just before.
  bool others_were_idle = false;
};

/// For each flow that has stalled.
std::unordered_map<const model::Flow*, Siblings> siblings_of_stalls(const model::Capture& capture);

}  // namespace fabscope::rules
