// Waiting for one descriptor.
#pragma once

#include <poll.h>

#include "base/os/descriptor.h"
#include "base/time.h"

namespace fabscope::capture {

/// The events that came, errors included; none after `limit` or a signal.
inline int wait_for(int descriptor, short events, std::chrono::milliseconds limit) {
  pollfd request{descriptor, events, 0};
  return ::poll(&request, 1, static_cast<int>(limit.count())) > 0 ? request.revents : 0;
}

}  // namespace fabscope::capture
