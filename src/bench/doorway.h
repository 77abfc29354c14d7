// The listening socket, and the connections that have not yet made a request.
#pragma once

#include <deque>
#include <functional>

#include "bench/net.h"
#include "wire/qperf.h"

namespace fabscope::bench {

/// A connection costs no thread until its request is whole, and the oldest makes way for a new one, so that
/// those that stall or send rubbish cannot keep others out.
class Doorway {
 public:
  static constexpr std::size_t kMostWaiting = 256;

  struct Caller {
    Descriptor socket;
    SocketAddress address;
    wire::qperf::Request request;
  };
  using Log = std::function<void(const std::string&)>;

  /// An empty `host` means every address, of both families if the kernel has IPv6.
  static Result<Descriptor> listen_on(const std::string& host, std::uint16_t port);

  /// An empty `allowed` lets everyone in.
  Doorway(Descriptor listener, std::vector<Network> allowed, Duration timeout, Log log);

  /// Waits for up to a tenth of a second.
  std::vector<Caller> next();
  /// Says why, and closes the connection once that has had time to be read.
  void refuse(Descriptor socket, const SocketAddress& address, const std::string& reason);

 private:
  struct Visitor {
    Descriptor socket;
    SocketAddress address;
    Instant deadline;
    bool refused = false;
    std::size_t filled = 0;
    wire::qperf::Encoded<wire::qperf::Request> bytes{};
  };

  void admit();
  void keep(Visitor visitor);
  void turn_away(Visitor& visitor, const std::string& reason) const;
  /// Takes the socket away once there is no more to do with it here.
  void hear(Visitor& visitor, std::vector<Caller>& callers) const;

  Descriptor listener_;
  std::vector<Network> allowed_;
  Duration timeout_;
  Log log_;
  std::deque<Visitor> visitors_;
};

}  // namespace fabscope::bench
