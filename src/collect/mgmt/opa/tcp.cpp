#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <vector>

#include "base/os/interrupt.h"
#include "base/text/parse.h"
#include "collect/mgmt/opa/stream.h"

namespace fabscope::mgmt {
namespace {

class Tcp final : public Stream {
 public:
  explicit Tcp(int family) : socket_(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {}
  ~Tcp() override { close(socket_); }

  Result<> connect_to(const addrinfo& address, Duration limit) {
    if (socket_ < 0 || (connect(socket_, address.ai_addr, address.ai_addrlen) < 0 && errno != EINPROGRESS))
      return fail("{}", errno_text());
    if (!await(POLLOUT, limit))
      return interrupted() ? fail("interrupted") : fail("no answer in {}", readable(limit));
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return fail("{}", std::generic_category().message(error));
    turn_on(TCP_NODELAY);
    return {};
  }

  Result<> write(Bytes bytes, Duration limit) override {
    const Deadline deadline(limit);
    while (!bytes.empty()) {
      const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN && errno != EINTR) return fail("cannot send: {}", errno_text());
      if (sent < 0 && !await(POLLOUT, deadline.left()) && deadline.passed())
        return fail("it took no data for {}", readable(limit));
      if (sent > 0) bytes = after(bytes, static_cast<std::size_t>(sent));
    }
    return {};
  }

  Result<Bytes> read(Duration wait) override {
    if (!await(POLLIN, wait)) return Bytes();
    const ssize_t got = recv(socket_, buffer_.data(), buffer_.size(), 0);
    if (got == 0) return fail("it closed the connection");
    if (got < 0 && errno != EAGAIN && errno != EINTR) return fail("cannot receive: {}", errno_text());
    // The peer holds each reply back until the last is acknowledged, and Linux forgets this setting.
    turn_on(TCP_QUICKACK);
    return Bytes(buffer_).first(got < 0 ? 0 : static_cast<std::size_t>(got));
  }

 private:
  [[nodiscard]] bool await(short event, Duration wait) const {
    pollfd wanted{socket_, event, 0};
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(wait, 1h));
    return poll(&wanted, 1, static_cast<int>(milliseconds.count())) > 0;
  }

  void turn_on(int option) const {
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, option, &on, sizeof on);
  }

  int socket_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(std::size_t{1} << 16);
};

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  std::optional<std::uint64_t> port = default_port;
  const std::size_t colon = text.rfind(':');
  const bool bracketed = text.starts_with('[');
  if (colon != std::string_view::npos && (bracketed ? text[colon - 1] == ']' : text.find(':') == colon)) {
    host = text.substr(0, colon);
    port = whole_number(text.substr(colon + 1));
  }
  if (bracketed) host = host.size() > 1 && host.ends_with(']') ? host.substr(1, host.size() - 2) : "";
  if (host.empty() || host.find_first_of("[]") != std::string_view::npos || !port || *port == 0 ||
      *port > UINT16_MAX)
    return fail("'{}' is not HOST, HOST:PORT or [ADDRESS]:PORT", text);
  return Endpoint{std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<std::unique_ptr<Stream>> connect_tcp(const Endpoint& endpoint, Duration limit) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found))
    return fail("cannot look the name up: {}", gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);

  Error last;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    auto stream = std::make_unique<Tcp>(address->ai_family);
    const Result<> connected = stream->connect_to(*address, limit);
    if (connected) return stream;
    last = connected.error();
    if (interrupted()) break;
  }
  return fail("cannot connect: {}", last.message);
}

}  // namespace fabscope::mgmt
