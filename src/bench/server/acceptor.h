// The listening socket, and the connections that have not yet made a request.
#pragma once

#include <deque>
#include <functional>

#include "bench/protocol/net.h"
#include "bench/protocol/request_reader.h"
#include "bench/server/allow_list.h"

namespace fabscope::bench {

/// A connection costs no thread until its request is whole, with the plan that follows a fabscope's, and an
/// old one makes way for a new one, so that those that stall, trickle or send rubbish cannot keep others out.
class Acceptor {
 public:
  static constexpr std::size_t kMaxPending = 256;

  struct Caller {
    Descriptor socket;
    SocketAddress address;
    wire::qperf::Request request;
    /// A fabscope's first frame; its offer has been accepted. Empty for stock qperf.
    std::vector<std::uint8_t> plan;
  };
  using Log = std::function<void(const std::string&)>;

  /// An empty `host` means every address, of both families if the kernel has IPv6.
  static Result<Descriptor> listen_on(const std::string& host, std::uint16_t port);

  /// Borrows `allowed`.
  Acceptor(Descriptor listener, const AllowList& allowed, Duration timeout, Log log);

  /// Waits for up to a tenth of a second.
  std::vector<Caller> next();
  /// Says why, and closes the connection once that has had time to be read.
  void refuse(Descriptor socket, const SocketAddress& address, const std::string& reason);

 private:
  struct Pending {
    Descriptor socket;
    SocketAddress address;
    Instant deadline;
    bool refused = false;
    RequestReader reader;
  };

  void admit();
  void keep(Pending connection);
  void make_way();
  void turn_away(Pending& connection, const std::string& reason) const;
  /// Takes the socket away once there is no more to do with it here.
  void hear(Pending& connection, std::vector<Caller>& callers) const;

  Descriptor listener_;
  const AllowList& allowed_;
  Duration timeout_;
  Log log_;
  std::deque<Pending> pending_;
};

}  // namespace fabscope::bench
