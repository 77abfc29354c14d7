// Makes the data sockets of a test, in the steps that qperf takes.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <thread>

#include "bench/session/session.h"
#include "bench/session/socket_streams.h"

namespace fabscope::bench {
namespace {

using wire::qperf::Port;

/// The number that OFED's module took. SDP was never part of Linux itself.
constexpr int kSdpFamily = 27;
/// The kernel lowers it to net.core.rmem_max.
constexpr int kDatagramBacklog = 4 << 20;
constexpr std::string_view kFirewall =
    "Check for a firewall between the hosts: data uses a port of its own, which --data-port can fix.";

Descriptor open_socket(Transport transport, int family) {
  int type = SOCK_STREAM;
  if (transport == Transport::udp) type = SOCK_DGRAM;
  if (transport == Transport::rds) type = SOCK_SEQPACKET, family = AF_RDS;
  if (transport == Transport::sdp) family = kSdpFamily;
  Descriptor socket(::socket(family, type | SOCK_CLOEXEC, transport == Transport::sctp ? IPPROTO_SCTP : 0));
  if (socket) return socket;
  if (errno != EAFNOSUPPORT && errno != EPROTONOSUPPORT && errno != ESOCKTNOSUPPORT)
    give_up("opening a socket", errno_text());
  give_up(Failure::Kind::unsupported, "opening a socket",
          fmt::format("the kernel has no {}", name_of(transport)),
          transport == Transport::sdp   ? "SDP is obsolete, and only old releases of OFED have it."
          : transport == Transport::rds ? "Load rds, and rds_tcp or rds_rdma."
                                        : "Load the sctp module.");
}

/// On the address that the control connection uses, so that the test takes the same path.
Descriptor bound_socket(const Session& session, Transport transport, std::uint32_t port) {
  const SocketAddress local = session.control.local().with_port(port);
  Descriptor socket = open_socket(transport, local.family());
  const Side& side = session.job.side();
  if (transport != Transport::udp) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (side.socket_buffer != 0) {
    set_option(socket, SOL_SOCKET, SO_SNDBUF, static_cast<int>(side.socket_buffer));
    set_option(socket, SOL_SOCKET, SO_RCVBUF, static_cast<int>(side.socket_buffer));
  } else if (transport == Transport::udp) {
    set_option(socket, SOL_SOCKET, SO_RCVBUF, kDatagramBacklog);
  }
  if (const auto value = static_cast<int>(side.traffic_class); value != 0) {
    const bool set = local.family() == AF_INET ? set_option(socket, IPPROTO_IP, IP_TOS, value)
                                               : set_option(socket, IPPROTO_IPV6, IPV6_TCLASS, value);
    if (!set) give_up("setting the traffic class", errno_text());
  }
  if (transport == Transport::tcp && session.test().shape == Shape::latency)
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (bind(socket.get(), local.get(), local.size()) != 0) {
    const bool no_carrier = transport == Transport::rds && errno == EADDRNOTAVAIL;
    const std::string cause = errno_text();
    give_up(no_carrier ? Failure::Kind::unsupported : Failure::Kind::error, "opening a socket",
            fmt::format("cannot bind {} to {} port {}: {}", name_of(transport), local.text(), port, cause),
            no_carrier ? "Load rds_tcp or rds_rdma." : "");
  }
  return socket;
}

void announce(Session& session, const Descriptor& socket) {
  session.control.send(Port{SocketAddress::local_of(socket).port()});
}

SocketAddress announced(Session& session) {
  return session.control.remote().with_port(session.control.receive<Port>("the data port").number);
}

Descriptor accept_client(Session& session, Transport transport, std::uint32_t port) {
  const Descriptor listener = bound_socket(session, transport, port);
  if (listen(listener.get(), 4) != 0) give_up("listening for data", errno_text());
  announce(session, listener);
  for (const Instant deadline = Clock::now() + session.control.timeout(); Clock::now() < deadline;) {
    session.control.await(listener.get(), "the data connection", kFirewall);
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket && SocketAddress::peer_of(socket).host() == session.control.remote().host()) return socket;
  }
  give_up("waiting for the data connection", "other hosts keep connecting to the data port");
}

/// Tries again for a while if `may_be_early`.
Descriptor connect_to_server(Session& session, Transport transport, bool may_be_early = false) {
  const SocketAddress server = announced(session);
  const Instant deadline = Clock::now() + session.control.timeout();
  for (;; std::this_thread::sleep_for(10ms)) {
    Descriptor socket = bound_socket(session, transport, 0);
    if (connect_by(socket, server, deadline)) return socket;
    if (may_be_early && errno == ECONNREFUSED && Clock::now() < deadline) continue;
    const std::string cause = errno_text();
    give_up("making the data connection",
            fmt::format("{} to {} port {}: {}", name_of(transport), server.text(), server.port(), cause),
            std::string(kFirewall));
  }
}

/// qperf learns its own address from its peer, which it meets on a TCP port that it announces before it
/// listens.
void tell_qperf_its_address(Session& session) {
  const Descriptor meeting = session.job.is_client ? connect_to_server(session, Transport::tcp, true)
                                                   : accept_client(session, Transport::tcp, 0);
  std::array<std::uint8_t, wire::qperf::kHostSize> text{};
  std::ranges::copy(session.control.remote().text(), text.begin());
  session.control.send_bytes(text);
  session.control.receive_bytes(text, "the address for RDS");
}

std::unique_ptr<TestStream> connect_rds(Session& session, std::uint32_t port) {
  if (!session.control.extended()) tell_qperf_its_address(session);
  Descriptor socket = bound_socket(session, Transport::rds, session.job.is_client ? 0 : port);
  announce(session, socket);
  const SocketAddress peer = announced(session);
  if (connect(socket.get(), peer.get(), peer.size()) != 0) give_up("addressing the RDS socket", errno_text());
  return datagram_stream(session.job, std::move(socket), std::nullopt);
}

std::unique_ptr<TestStream> connect_one(Session& session, std::uint32_t port) {
  const Job& job = session.job;
  const Transport transport = session.test().transport;
  if (transport == Transport::rds) return connect_rds(session, port);
  if (transport != Transport::udp) {
    return connected_stream(
        job, job.is_client ? connect_to_server(session, transport) : accept_client(session, transport, port));
  }
  if (job.is_client) return datagram_stream(job, connect_to_server(session, transport), std::nullopt);
  Descriptor socket = bound_socket(session, transport, port);
  announce(session, socket);
  return datagram_stream(job, std::move(socket), session.control.remote().host());
}

}  // namespace

void check_sockets(Transport transport) { open_socket(transport, AF_INET); }

void connect_sockets(Session& session) {
  const std::uint32_t first_port = session.plan().data_port;
  for (std::uint32_t stream = 0; stream < session.plan().streams; ++stream)
    session.test_streams.push_back(connect_one(session, first_port == 0 ? 0 : first_port + stream));
}

}  // namespace fabscope::bench
