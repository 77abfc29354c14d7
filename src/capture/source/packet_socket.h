// What libpcap does not offer on its Linux packet socket, and an exact count needs.
#pragma once

#include "base/result.h"
#include "capture/process/wait.h"

namespace fabscope::capture {

/// What is in the socket's ring stays there, and its counters stand still from now on.
void stop_accepting(int socket);

/// Loopback shows each packet going out and coming in. libpcap hides the first, but would count its drop.
void ignore_outgoing(int socket);

/// The kernel does not count what a socket's filter turns away. This is a second copy of that socket with no
/// filter and no room, whose statistics therefore count everything.
class PacketCounter {
 public:
  static Result<PacketCounter> beside(int socket, bool incoming_only);

  /// Packets so far. Call it more often than 32 bits overflow.
  std::uint64_t read();

 private:
  explicit PacketCounter(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
  std::uint64_t total_ = 0;
};

}  // namespace fabscope::capture
