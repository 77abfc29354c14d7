// Agrees on ports and connects the queue pairs of a test, in the steps that qperf takes.
#include "base/text/units.h"
#include "bench/rdma/rdma_stream.h"
#include "bench/session/session.h"

namespace fabscope::bench {
namespace {

using model::TestPort;
using wire::qperf::Node;

constexpr std::string_view kComparing = "comparing the two ports";
constexpr std::string_view kUsingCm = "connecting with rdma_cm";
constexpr std::string_view kCmAdvice =
    "rdma_cm needs the server's address on the RDMA port itself, and the same MTU and GID type at both ends.";

PortRequest wishes_of(const Session& session) {
  return {session.job.side(), session.control.local().host(),
          !session.plan().use_cm && (session.plan().qperf_defaults || !session.control.extended()),
          std::nullopt, session.plan().pkey};
}

void record_port(Session& session, const ChosenPort& chosen) {
  session.me().port = chosen.port;
  session.me().line_bits_per_second = chosen.device.bits_per_second(chosen.port.number);
}

/// Buffers that are allocated from now on, and the threads of the test streams, are then close to the
/// adapter.
void move_to_adapter(Session& session, const verbs::Device& device) {
  if (session.near_adapter) return;
  session.near_adapter =
      std::make_unique<NumaPlacement>(device, session.plan().streams, !session.job.side().cpu);
  session.me().placement = session.near_adapter->outcome();
}

/// All the streams of a test use the GPU that the first one chose.
Endpoint make_endpoint(Session& session, std::shared_ptr<const ChosenPort> port,
                       std::optional<ChosenGpu>& gpu, std::optional<verbs::CmConnection> connection) {
  move_to_adapter(session, port->device);
  const Side& side = session.job.side();
  if (side.memory.is_gpu() && !gpu) gpu = choose_gpu(side, port->port.device);
  Endpoint end(session.job, std::move(port), gpu ? &*gpu : nullptr, std::move(connection));
  if (gpu) session.me().gpu = gpu->description;
  return end;
}

void agree_partition(const Session& session, const TestPort& own, const TestPort& peer) {
  if (session.plan().pkey && !peer.pkey) {
    give_up(Failure::Kind::unsupported, kComparing, "the server's fabscope is too old to know --pkey",
            "Upgrade fabscope there, or leave out --pkey.");
  }
  session.job.is_client ? compare_pkeys(own, peer) : compare_pkeys(peer, own);
}

/// The end whose GID was named chooses first, and the other finds one of the same kind.
ChosenPort exchange_ports(Session& session, PortOffer& theirs, bool& routed) {
  const Plan& plan = session.plan();
  const bool first = session.job.is_client == (plan.client.gid_index || !plan.server.gid_index);
  const auto listen = [&] {
    theirs = session.control.receive<PortOffer>(Tag::port, "the peer's RDMA port");
    session.peer().port = theirs.port;
  };
  PortRequest wishes = wishes_of(session);
  if (!first) listen();
  if (theirs.port && theirs.port->is_ethernet()) wishes.like = theirs.port->gid;
  ChosenPort chosen = choose_port(wishes);
  record_port(session, chosen);
  routed = wishes.side.gid_index || (chosen.state.flags & IBV_QPF_GRH_REQUIRED) != 0;
  PortOffer ours{chosen.port, routed};
  if (plan.use_cm && !chosen.has_address) ours.port.reset();
  session.control.send(Tag::port, ours);
  if (first) listen();
  routed = routed || theirs.routed || chosen.port.is_ethernet();
  if (ours.port && theirs.port)
    session.job.is_client ? compare_ports(*ours.port, *theirs.port) : compare_ports(*theirs.port, *ours.port);
  return chosen;
}

/// `peer` is absent for stock qperf, which takes the MTU from the request.
std::uint32_t agree_mtu(Session& session, const TestPort& own, const std::optional<TestPort>& peer) {
  const Plan& plan = session.plan();
  const std::uint32_t most = std::min(own.mtu, peer ? peer->mtu : own.mtu);
  if (!verbs::mtu_code(most)) give_up(kComparing, fmt::format("the peer has an MTU of {}", most));
  const std::uint32_t mtu = plan.mtu.value_or(!peer                 ? wire::qperf::kDefaultMtu
                                              : plan.qperf_defaults ? std::min(most, wire::qperf::kDefaultMtu)
                                                                    : most);
  const bool is_datagram = session.test().transport == Transport::ud;
  // Stock qperf sends its default MTU with every request, and a datagram needs none.
  if (mtu > most && (peer || !is_datagram)) {
    give_up(Failure::Kind::mismatch, kComparing,
            fmt::format("an MTU of {} was asked for, and the ports allow only {}", mtu, most),
            "Ask for less, or raise the MTU of both ports and of every switch between them.");
  }
  if (peer && peer->mtu != own.mtu) {
    session.result.notes.push_back(
        fmt::format("The MTUs differ: {} on the client and {} on the server. The test used {}; a program "
                    "that does not compare "
                    "them may hang.",
                    own.mtu, peer->mtu, mtu));
  }
  if (!is_datagram) return mtu;
  if (!plan.size && peer) session.job.size = std::min(session.job.size, most);
  if (session.job.size > most) {
    give_up(
        Failure::Kind::mismatch, kComparing,
        fmt::format("a UD message of {} does not fit the MTU of {}", counted(session.job.size, "byte"), most),
        "Use a smaller message.");
  }
  return most;
}

std::pair<ChosenPort, Route> agree_route(Session& session) {
  if (!session.control.extended()) {
    ChosenPort chosen = choose_port(wishes_of(session));
    chosen.port.gid.reset();
    record_port(session, chosen);
    const Route route{agree_mtu(session, chosen.port, std::nullopt)};
    return {std::move(chosen), route};
  }
  PortOffer theirs;
  bool routed = false;
  ChosenPort chosen = exchange_ports(session, theirs, routed);
  if (!theirs.port || (routed && !theirs.port->gid)) give_up(kComparing, "the peer named no port or no GID");
  agree_partition(session, chosen.port, *theirs.port);
  if (!routed) {
    theirs.port->gid = chosen.port.gid = std::nullopt;
    session.peer().port = theirs.port;
    record_port(session, chosen);
  } else if (chosen.port.is_ethernet() && !chosen.has_address && !session.job.side().gid_index) {
    session.result.notes.push_back(fmt::format("{} is not an address of {}, so its GID is a guess.",
                                               session.control.local().text(), chosen.port.name()));
  }
  const Route route{agree_mtu(session, chosen.port, theirs.port), theirs.port->gid};
  return {std::move(chosen), route};
}

Node exchange_nodes(Session& session, Endpoint& end, const ibv_qp* pair) {
  const Node own = end.node_for(session.job, pair);
  session.control.send(own);
  end.peer = session.control.receive<Node>("the peer's queue pair");
  return own;
}

void check_qperf_can(const Session& session) {
  const Test& test = session.test();
  if (test.transport == Transport::xrc && test.shape != Shape::one_way) {
    give_up(Failure::Kind::unsupported, kComparing,
            "XRC needs a queue pair for each direction, and qperf's protocol has room for one",
            "Run fabscope at both ends.");
  }
  if (choose_port(wishes_of(session)).port.is_ethernet()) {
    give_up(Failure::Kind::unsupported, kComparing, "RoCE needs a GID, and stock qperf exchanges none",
            "Run fabscope at both ends, or an RC test with rdma_cm (--cm, or qperf's -cm1).");
  }
}

void connect_directly(Session& session) {
  if (!session.control.extended()) check_qperf_can(session);
  auto [chosen, route] = agree_route(session);
  session.result.path_mtu = route.mtu;
  std::optional<ChosenGpu> gpu;
  const auto port = std::make_shared<const ChosenPort>(std::move(chosen));
  const Job& job = session.job;
  for (std::uint32_t stream = 0; stream < job.plan.streams; ++stream) {
    Endpoint end = make_endpoint(session, port, gpu, std::nullopt);
    // XRC connects the way from the client first, and then the way back if the test has one.
    std::vector<ibv_qp*> pairs{end.sender.get()};
    if (end.xrc_receiver) pairs.insert(job.is_client ? pairs.end() : pairs.begin(), end.xrc_receiver.get());
    if (session.test().shape == Shape::one_way) pairs.resize(1);
    for (ibv_qp* pair : pairs) end.connect(job, pair, exchange_nodes(session, end, pair), route);
    session.test_streams.push_back(rdma_stream(job, std::move(end)));
  }
}

void await_cm(Session& session, verbs::CmConnection& cm, rdma_cm_event_type event) {
  session.control.await(cm.descriptor(), "rdma_cm", kCmAdvice);
  need(cm.expect(event), kUsingCm, kCmAdvice);
}

/// Leaves it knowing its device.
verbs::CmConnection meet_by_cm(Session& session) {
  Control& control = session.control;
  verbs::CmConnection cm = need(verbs::CmConnection::create(), kUsingCm, "Load the rdma_ucm module.");
  // Stock qperf uses IPv4 for this, whatever the control connection uses.
  const bool other_family = !control.extended() && control.local().family() != AF_INET;
  if (!session.job.is_client) {
    const SocketAddress local = other_family ? SocketAddress::any(AF_INET) : control.local().with_port(0);
    control.send(wire::qperf::Port{need(cm.listen(local.storage()), kUsingCm, kCmAdvice)});
    await_cm(session, cm, RDMA_CM_EVENT_CONNECT_REQUEST);
    const SocketAddress caller(rdma_get_peer_addr(cm.id()), sizeof(sockaddr_storage));
    if (other_family ? !session.allowed->holds(caller.host()) : caller.host() != control.remote().host())
      give_up(kUsingCm, fmt::format("the request came from {}, which is not the client", caller.text()));
    return cm;
  }
  const SocketAddress server =
      other_family ? need(SocketAddress::resolve(session.server_name, AF_INET), kUsingCm).front()
                   : control.remote();
  const std::uint32_t port = control.receive<wire::qperf::Port>("the port for rdma_cm").number;
  if (const std::uint32_t value = session.job.side().traffic_class; value != 0)
    need(cm.set_traffic_class(static_cast<std::uint8_t>(value)), kUsingCm);
  need(cm.resolve_address(server.with_port(port).storage(), control.timeout()), kUsingCm, kCmAdvice);
  await_cm(session, cm, RDMA_CM_EVENT_ADDR_RESOLVED);
  need(cm.resolve_route(control.timeout()), kUsingCm, kCmAdvice);
  await_cm(session, cm, RDMA_CM_EVENT_ROUTE_RESOLVED);
  return cm;
}

void compare_before_cm(Session& session) {
  PortOffer theirs;
  bool routed = false;
  const ChosenPort chosen = exchange_ports(session, theirs, routed);
  // RoCE has no subnet administrator to find the path's MTU, so the client's own is used.
  if (session.job.is_client && chosen.has_address && chosen.port.is_ethernet() && theirs.port &&
      theirs.port->mtu < chosen.port.mtu) {
    give_up(Failure::Kind::mismatch, kComparing,
            fmt::format("rdma_cm would use the client's MTU of {}, and the server's is {}", chosen.port.mtu,
                        theirs.port->mtu),
            "Give both ports the same MTU, or leave out --cm.");
  }
}

void connect_by_cm(Session& session) {
  if (session.control.extended()) compare_before_cm(session);
  std::optional<ChosenGpu> gpu;
  const Job& job = session.job;
  for (std::uint32_t stream = 0; stream < job.plan.streams; ++stream) {
    verbs::CmConnection met = meet_by_cm(session);
    const SocketAddress source(rdma_get_local_addr(met.id()), sizeof(sockaddr_storage));
    auto port =
        std::make_shared<const ChosenPort>(port_of(met.id()->verbs, met.id()->port_num, source.host()));
    record_port(session, *port);
    Endpoint end = make_endpoint(session, std::move(port), gpu, std::move(met));
    verbs::CmConnection& cm = end.cm.value();  // NOLINT(bugprone-unchecked-optional-access)
    // Stock qperf allows one read at a time here.
    const std::uint8_t depth = job.peer_is_fabscope ? end.read_depth(job.side()) : 1;
    need(job.is_client ? cm.connect(depth) : cm.accept(depth), kUsingCm, kCmAdvice);
    await_cm(session, cm, RDMA_CM_EVENT_ESTABLISHED);
    session.result.path_mtu = end.adopt_connection();
    exchange_nodes(session, end, end.sender.get());
    session.test_streams.push_back(rdma_stream(job, std::move(end)));
  }
}

}  // namespace

void check_rdma() {
  if (!verbs::device_names().empty()) return;
  give_up(Failure::Kind::unsupported, "choosing an RDMA port", "there is no RDMA device",
          "Check that the adapter's driver and ib_uverbs are loaded, and that its provider library is "
          "installed.");
}

void connect_rdma(Session& session) {
  if (session.plan().use_cm && session.test().transport == Transport::rc) return connect_by_cm(session);
  connect_directly(session);
}

}  // namespace fabscope::bench
