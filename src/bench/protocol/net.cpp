#include "bench/protocol/net.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>

#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "base/os/interrupt.h"
#include "base/text/parse.h"

namespace fabscope::bench {
namespace {

constexpr HostBytes kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr std::size_t kMappedAt = 12;

template <typename To, typename From>
To reread(const From& from) {
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

SocketAddress ask_socket(int (*call)(int, sockaddr*, socklen_t*), const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  call(socket.get(), reinterpret_cast<sockaddr*>(&storage), &size);
  return {reinterpret_cast<sockaddr*>(&storage), size};
}

}  // namespace

bool is_ipv4(const HostBytes& host) {
  return std::equal(host.begin(), host.begin() + kMappedAt, kMappedPrefix.begin());
}

SocketAddress::SocketAddress(const sockaddr* address, socklen_t size) {
  std::memcpy(&storage_, address, std::min<std::size_t>(size, sizeof storage_));
  if (const HostBytes bytes = host(); family() == AF_INET6 && is_ipv4(bytes)) {
    sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port())};
    std::memcpy(&four.sin_addr, &bytes[kMappedAt], sizeof four.sin_addr);
    storage_ = reread<sockaddr_storage>(four);
  }
}

SocketAddress SocketAddress::any(int family) {
  SocketAddress address;
  address.storage_.ss_family = static_cast<sa_family_t>(family);
  return address;
}

SocketAddress SocketAddress::local_of(const Descriptor& socket) { return ask_socket(getsockname, socket); }

SocketAddress SocketAddress::peer_of(const Descriptor& socket) { return ask_socket(getpeername, socket); }

Result<std::vector<SocketAddress>> SocketAddress::resolve(const std::string& host, int family) {
  const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0)
    return fail("cannot resolve {}: {}", host, gai_strerror(status));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(first, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next)
    addresses.emplace_back(each->ai_addr, each->ai_addrlen);
  return addresses;
}

socklen_t SocketAddress::size() const {
  return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

HostBytes SocketAddress::host() const {
  if (family() != AF_INET) return reread<HostBytes>(reread<sockaddr_in6>(storage_).sin6_addr);
  HostBytes bytes = kMappedPrefix;
  const in_addr four = reread<sockaddr_in>(storage_).sin_addr;
  std::memcpy(&bytes[kMappedAt], &four, sizeof four);
  return bytes;
}

std::string SocketAddress::text() const {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(get(), size(), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// The port has the same place in both families.
std::uint16_t SocketAddress::port() const { return ntohs(reread<sockaddr_in6>(storage_).sin6_port); }

SocketAddress SocketAddress::with_port(std::uint32_t port) const {
  auto changed = reread<sockaddr_in6>(storage_);
  changed.sin6_port = htons(static_cast<std::uint16_t>(port));
  return {reinterpret_cast<const sockaddr*>(&changed), size()};
}

Result<Network> Network::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::string host = text.substr(0, slash);
  Network network;
  network.prefix_ = kMappedPrefix;
  const bool four = inet_pton(AF_INET, host.c_str(), &network.prefix_[kMappedAt]) == 1;
  if (!four && inet_pton(AF_INET6, host.c_str(), network.prefix_.data()) != 1)
    return fail("'{}' is not an address or a network such as 192.0.2.0/24", text);
  const unsigned most = four ? 32 : 128;
  const std::optional<std::uint64_t> length =
      slash == std::string::npos ? most : whole_number(text.substr(slash + 1));
  if (!length || *length > most) return fail("the prefix length in '{}' must be from 0 to {}", text, most);
  network.bits_ = 128 - most + static_cast<unsigned>(*length);
  return network;
}

Network Network::masked(const HostBytes& host, const SocketAddress& mask) {
  Network network;
  network.prefix_ = host;
  const HostBytes bytes = mask.host();
  const std::size_t first = mask.family() == AF_INET ? kMappedAt : 0;
  network.bits_ = static_cast<unsigned>(first * 8);
  for (const std::uint8_t byte : std::span(bytes).subspan(first))
    network.bits_ += static_cast<unsigned>(std::popcount(byte));
  return network;
}

bool Network::holds(const HostBytes& host) const {
  for (unsigned bit = 0; bit < bits_; ++bit) {
    if (((host[bit / 8] ^ prefix_[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return is_ipv4(host) == is_ipv4(prefix_);
}

std::vector<OwnAddress> own_addresses() {
  std::vector<OwnAddress> found;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return found;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    const socklen_t size = SocketAddress::any(family).size();
    const bool has_peer = (entry->ifa_flags & IFF_POINTOPOINT) != 0 && entry->ifa_dstaddr != nullptr;
    const SocketAddress reached(has_peer ? entry->ifa_dstaddr : entry->ifa_addr, size);
    found.push_back({entry->ifa_name,
                     {entry->ifa_addr, size},
                     Network::masked(reached.host(), {entry->ifa_netmask, size})});
  }
  return found;
}

bool set_option(const Descriptor& socket, int level, int name, int value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

bool wait_until(int descriptor, short events, Instant deadline) {
  pollfd watched{descriptor, events, 0};
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (poll(&watched, 1, static_cast<int>(std::max(left, 0ms).count())) > 0) return true;
  } while (Clock::now() < deadline);
  return false;
}

bool connect_by(const Descriptor& socket, const SocketAddress& address, Instant deadline) {
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  int error = connect(socket.get(), address.get(), address.size()) == 0 ? 0 : errno;
  while (error == EINPROGRESS) {
    socklen_t size = sizeof error;
    if (wait_until(socket.get(), POLLOUT, std::min(deadline, Clock::now() + 100ms))) {
      getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    } else if (interrupted() || Clock::now() >= deadline) {
      error = interrupted() ? EINTR : ETIMEDOUT;
    }
  }
  fcntl(socket.get(), F_SETFL, 0);
  errno = error;
  return error == 0;
}

}  // namespace fabscope::bench
