// IP sockets and their addresses.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/os/descriptor.h"
#include "base/result.h"
#include "base/time.h"

namespace fabscope::bench {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

/// An IPv6 address, or an IPv4 one as RoCE maps it into a GID.
using HostBytes = std::array<std::uint8_t, 16>;

bool is_ipv4(const HostBytes& host);

/// An IPv4 address is always held as one, even when a dual-stack socket reported it.
class SocketAddress {
 public:
  SocketAddress() = default;
  SocketAddress(const sockaddr* address, socklen_t size);

  static SocketAddress any(int family);
  static SocketAddress local_of(const Descriptor& socket);
  static SocketAddress peer_of(const Descriptor& socket);
  static Result<std::vector<SocketAddress>> resolve(const std::string& host, int family = AF_UNSPEC);

  [[nodiscard]] int family() const { return storage_.ss_family; }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  [[nodiscard]] const sockaddr_storage& storage() const { return storage_; }
  [[nodiscard]] socklen_t size() const;
  [[nodiscard]] HostBytes host() const;
  /// The host alone, in numbers.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] SocketAddress with_port(std::uint32_t port) const;

 private:
  sockaddr_storage storage_{};
};

/// A range of hosts.
class Network {
 public:
  /// "192.0.2.0/24", "2001:db8::/32" or one address.
  static Result<Network> parse(const std::string& text);

  /// Both are of one family.
  static Network masked(const HostBytes& host, const SocketAddress& mask);

  [[nodiscard]] bool holds(const HostBytes& host) const;
  /// Nothing if it holds more than one.
  [[nodiscard]] std::optional<HostBytes> only_host() const {
    return bits_ == 128 ? std::optional(prefix_) : std::nullopt;
  }

 private:
  HostBytes prefix_{};
  unsigned bits_ = 0;
};

struct OwnAddress {
  std::string interface;
  SocketAddress address;
  /// What it reaches with no router: on a point-to-point link, the other end.
  Network subnet;
};

/// Those of every interface of this host, up or down.
std::vector<OwnAddress> own_addresses();

bool set_option(const Descriptor& socket, int level, int name, int value);

/// False at the deadline. Signals do not shorten the wait.
bool wait_until(int descriptor, short events, Instant deadline);

/// False, with `errno` set, if it is refused or the deadline passes. The socket blocks afterwards.
bool connect_by(const Descriptor& socket, const SocketAddress& address, Instant deadline);

}  // namespace fabscope::bench
