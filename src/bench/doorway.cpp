#include "bench/doorway.h"

#include <netinet/in.h>
#include <poll.h>

#include <thread>

#include "bench/control.h"

namespace fabscope::bench {
namespace {

using wire::qperf::Version;

/// Nothing if the two can work together.
std::optional<std::string> version_trouble(const Version& theirs) {
  const Version ours;
  if (theirs.major == ours.major && theirs.minor == ours.minor) return std::nullopt;
  const auto text = [](const Version& version) {
    return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
  };
  if (theirs.major > 9 || theirs.minor > 99) return "this is not a qperf request";
  const bool older = std::pair(theirs.major, theirs.minor) < std::pair(ours.major, ours.minor);
  return fmt::format("upgrade qperf on {} from {} to {}", older ? "client" : "server",
                     text(older ? theirs : ours), text(older ? ours : theirs));
}

}  // namespace

Result<Descriptor> Doorway::listen_on(const std::string& host, std::uint16_t port) {
  std::vector<SocketAddress> choices{SocketAddress::any(AF_INET6), SocketAddress::any(AF_INET)};
  if (!host.empty()) {
    auto resolved = SocketAddress::resolve(host);
    if (!resolved) return fail(resolved.error());
    choices = std::move(*resolved);
  }
  std::string cause;
  for (const SocketAddress& choice : choices) {
    const SocketAddress address = choice.with_port(port);
    Descriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket) {
      set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
      if (address.family() == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
      if (bind(socket.get(), address.get(), address.size()) == 0 && listen(socket.get(), SOMAXCONN) == 0)
        return socket;
    }
    const bool taken = errno == EADDRINUSE;
    cause = errno_text();
    if (taken) break;
  }
  return fail("cannot listen on {}port {}: {}", host.empty() ? "" : host + ' ', port, cause);
}

Doorway::Doorway(Descriptor listener, std::vector<Network> allowed, Duration timeout, Log log)
    : listener_(std::move(listener)), allowed_(std::move(allowed)), timeout_(timeout), log_(std::move(log)) {}

std::vector<Doorway::Caller> Doorway::next() {
  std::vector<pollfd> watched;
  watched.reserve(visitors_.size() + 1);
  for (const Visitor& visitor : visitors_) watched.push_back({visitor.socket.get(), POLLIN, 0});
  watched.push_back({listener_.get(), POLLIN, 0});
  poll(watched.data(), watched.size(), 100);

  std::vector<Caller> callers;
  const Instant now = Clock::now();
  for (std::size_t index = 0; index < visitors_.size(); ++index) {
    Visitor& visitor = visitors_[index];
    if (watched[index].revents != 0) hear(visitor, callers);
    if (!visitor.socket || now < visitor.deadline) continue;
    if (visitor.refused) {
      visitor.socket = Descriptor();
    } else {
      turn_away(visitor, "no request came within " + readable(timeout_));
    }
  }
  std::erase_if(visitors_, [](const Visitor& visitor) { return !visitor.socket; });
  if (watched.back().revents != 0) admit();
  return callers;
}

void Doorway::admit() {
  Visitor visitor{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
  if (!visitor.socket) {
    if (errno != EMFILE && errno != ENFILE) return;
    // The listener stays readable until there is a descriptor for it.
    if (visitors_.empty()) return std::this_thread::sleep_for(100ms);
    return visitors_.pop_front();
  }
  visitor.address = SocketAddress::peer_of(visitor.socket);
  visitor.deadline = Clock::now() + timeout_;
  const auto holds = [host = visitor.address.host()](const Network& network) { return network.holds(host); };
  if (!allowed_.empty() && std::ranges::none_of(allowed_, holds))
    turn_away(visitor, fmt::format("refused: {} is not allowed to use this server", visitor.address.text()));
  keep(std::move(visitor));
}

void Doorway::keep(Visitor visitor) {
  if (visitors_.size() >= kMostWaiting) visitors_.pop_front();
  visitors_.push_back(std::move(visitor));
}

void Doorway::refuse(Descriptor socket, const SocketAddress& address, const std::string& reason) {
  Visitor visitor{std::move(socket), address};
  turn_away(visitor, reason);
  keep(std::move(visitor));
}

void Doorway::turn_away(Visitor& visitor, const std::string& reason) const {
  log_(visitor.address.text() + ": " + reason);
  send_urgent_error(visitor.socket, reason);
  visitor.refused = true;
  visitor.deadline = Clock::now() + 1s;
}

void Doorway::hear(Visitor& visitor, std::vector<Caller>& callers) const {
  if (visitor.refused) visitor.filled = 0;
  const MutableBytes rest = std::span(visitor.bytes).subspan(visitor.filled);
  const ssize_t count = recv(visitor.socket.get(), rest.data(), rest.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) visitor.socket = Descriptor();
  if (count <= 0 || visitor.refused) return;
  visitor.filled += static_cast<std::size_t>(count);
  if (visitor.filled < Version::kSize) return;
  const auto request = wire::qperf::decode<wire::qperf::Request>(visitor.bytes);
  if (const auto trouble = version_trouble(request.version)) return turn_away(visitor, *trouble);
  if (visitor.filled == visitor.bytes.size())
    callers.push_back({std::move(visitor.socket), visitor.address, request});
}

}  // namespace fabscope::bench
