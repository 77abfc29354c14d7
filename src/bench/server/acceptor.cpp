#include "bench/server/acceptor.h"

#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <map>
#include <thread>

#include "bench/protocol/control.h"

namespace fabscope::bench {

Result<Descriptor> Acceptor::listen_on(const std::string& host, std::uint16_t port) {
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

Acceptor::Acceptor(Descriptor listener, const AllowList& allowed, Duration timeout, Log log)
    : listener_(std::move(listener)), allowed_(allowed), timeout_(timeout), log_(std::move(log)) {}

std::vector<Acceptor::Caller> Acceptor::next() {
  std::vector<pollfd> watched;
  watched.reserve(pending_.size() + 1);
  for (const Pending& connection : pending_) watched.push_back({connection.socket.get(), POLLIN, 0});
  watched.push_back({listener_.get(), POLLIN, 0});
  poll(watched.data(), watched.size(), 100);

  std::vector<Caller> callers;
  const Instant now = Clock::now();
  for (std::size_t index = 0; index < pending_.size(); ++index) {
    Pending& connection = pending_[index];
    if (watched[index].revents != 0) hear(connection, callers);
    if (!connection.socket || now < connection.deadline) continue;
    if (connection.refused) {
      connection.socket = Descriptor();
    } else {
      turn_away(connection, "no request came within " + readable(timeout_));
    }
  }
  std::erase_if(pending_, [](const Pending& connection) { return !connection.socket; });
  if (watched.back().revents != 0) admit();
  return callers;
}

void Acceptor::admit() {
  Pending connection{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
  if (!connection.socket) {
    if (errno != EMFILE && errno != ENFILE) return;
    // The listener stays readable until there is a descriptor for it.
    if (pending_.empty()) return std::this_thread::sleep_for(100ms);
    return make_way();
  }
  connection.address = SocketAddress::peer_of(connection.socket);
  connection.deadline = Clock::now() + timeout_;
  if (!allowed_.holds(connection.address.host())) {
    const std::string host = connection.address.text();
    turn_away(
        connection,
        fmt::format("refused: {} is not allowed to use this server; to let it in, add it to the server's "
                    "list, as in --allow default,{}",
                    host, host.substr(0, host.find('%'))));
  }
  keep(std::move(connection));
}

void Acceptor::keep(Pending connection) {
  pending_.push_back(std::move(connection));
  if (pending_.size() > kMaxPending) make_way();
}

/// One that was refused goes first, and else the oldest from the host that has the most.
void Acceptor::make_way() {
  std::map<HostBytes, std::size_t> from_host;
  for (const Pending& connection : pending_) ++from_host[connection.address.host()];
  pending_.erase(std::ranges::max_element(pending_, {}, [&](const Pending& connection) {
    return connection.refused ? SIZE_MAX : from_host[connection.address.host()];
  }));
}

void Acceptor::refuse(Descriptor socket, const SocketAddress& address, const std::string& reason) {
  Pending connection{std::move(socket), address};
  turn_away(connection, reason);
  keep(std::move(connection));
}

void Acceptor::turn_away(Pending& connection, const std::string& reason) const {
  log_(connection.address.text() + ": " + reason);
  send_urgent_error(connection.socket, reason);
  connection.refused = true;
  connection.deadline = Clock::now() + 1s;
}

void Acceptor::hear(Pending& connection, std::vector<Caller>& callers) const {
  RequestReader& reader = connection.reader;
  std::array<std::uint8_t, 1024> chunk{};
  const std::size_t room = connection.refused ? chunk.size() : std::min(chunk.size(), reader.wanted());
  const ssize_t count = recv(connection.socket.get(), chunk.data(), room, MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) connection.socket = Descriptor();
  if (count <= 0 || connection.refused) return;
  const auto progress = reader.take(up_to(chunk, static_cast<std::size_t>(count)));
  if (!progress) return turn_away(connection, progress.error().message);
  if (*progress == RequestReader::Progress::offered) {
    send(connection.socket.get(), kAcceptance.data(), kAcceptance.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    connection.deadline = Clock::now() + timeout_;
  } else if (*progress == RequestReader::Progress::complete) {
    const Bytes plan = reader.plan_frame();
    callers.push_back(
        {std::move(connection.socket), connection.address, reader.request(), {plan.begin(), plan.end()}});
  }
}

}  // namespace fabscope::bench
