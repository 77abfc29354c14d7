// A way to send management datagrams (MADs) and to wait for what comes back.
#pragma once

#include <chrono>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/result.h"
#include "base/time.h"

namespace fabscope::mgmt {

/// The MAD's class decides the queue pair. A transport with one peer ignores all of this.
struct Destination {
  Lid lid;
  std::uint8_t service_level = 0;
  std::uint16_t pkey_index = 0;
};

struct Arrival {
  enum class Kind : std::uint8_t {
    nothing,  ///< the wait ended
    mad,
    gave_up,  ///< `mad` is at least the header of a request that will get no reply
  };

  Kind kind = Kind::nothing;
  /// Whole, however many segments it came in. Valid until the next `receive`.
  Bytes mad;
  Lid from;  ///< zero if the transport cannot say
};

/// An error from either call means that the transport itself is broken.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Sends once. A reply is of no use after `timeout`.
  virtual Result<> send(const Destination& to, Bytes mad, Duration timeout) = 0;
  /// May return early with nothing.
  virtual Result<Arrival> receive(Duration wait) = 0;

  /// A clock that never steps, for deadlines.
  virtual Duration uptime() { return std::chrono::steady_clock::now().time_since_epoch(); }
};

}  // namespace fabscope::mgmt
