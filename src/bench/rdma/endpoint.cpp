#include "bench/rdma/endpoint.h"

#include <fcntl.h>

#include <random>

#include "verbs/scatter.h"

namespace fabscope::bench {
namespace {

using wire::qperf::Node;

constexpr std::string_view kCreating = "creating the queue pair";
constexpr std::string_view kConnecting = "connecting the queue pairs";
/// Beyond this, copying into the work request costs more than the adapter's own read.
constexpr std::uint32_t kLargestInline = 220;
/// As qperf has them: 67 ms for an answer, 0.64 ms after "not ready", and the most retries.
constexpr std::uint8_t kAckTimeout = 14, kNotReadyTimer = 12, kRetries = 7;

/// No more than the test needs of this end.
unsigned remote_access(const Job& job) {
  const Test& test = job.plan.test();
  if (test.operation == Operation::send || (job.is_client && test.shape != Shape::latency)) return 0;
  if (!test.is_one_sided()) return IBV_ACCESS_REMOTE_WRITE;
  if (job.is_client) return 0;
  return test.is_atomic() ? IBV_ACCESS_REMOTE_ATOMIC : IBV_ACCESS_REMOTE_READ;
}

/// Some processors reach line rate only with relaxed ordering. A completion still means that all has arrived,
/// but a test that watches memory needs the last byte to land last.
unsigned ordering(const Job& job) {
  return job.plan.test().operation == Operation::bare_write ? 0 : unsigned{IBV_ACCESS_RELAXED_ORDERING};
}

template <typename T>
T made(Result<T> object, const Job& job, const ChosenPort& chosen) {
  if (object || (errno != EOPNOTSUPP && errno != ENOSYS)) return need(std::move(object), kCreating);
  give_up(Failure::Kind::unsupported, kCreating,
          fmt::format("{} has no {}", chosen.port.device, name_of(job.plan.test().transport)));
}

void create_plain(Endpoint& end, const Job& job) {
  const Transport transport = job.plan.test().transport;
  // It is the processor that copies inline data.
  const bool wants_inline = !end.source.is_on_gpu() && end.geometry.sends &&
                            !job.plan.test().is_one_sided() && job.size <= kLargestInline;
  const auto create = [&](std::uint32_t inline_size) {
    ibv_qp_init_attr wanted{.send_cq = end.completions.get(),
                            .recv_cq = end.completions.get(),
                            .cap = {end.geometry.send_depth, end.geometry.receive_depth, 1, 1, inline_size},
                            .qp_type = transport == Transport::uc ? IBV_QPT_UC : IBV_QPT_RC};
    if (transport == Transport::ud) wanted.qp_type = IBV_QPT_UD;
    if (transport == Transport::xrc) {
      wanted = {.send_cq = wanted.send_cq, .cap = {wanted.cap.max_send_wr, 0, 1, 0, inline_size}};
      wanted.qp_type = IBV_QPT_XRC_SEND;
    }
    return end.cm ? end.cm->create_queue_pair(end.domain.get(), wanted)
                  : verbs::create_queue_pair(end.domain.get(), wanted);
  };
  // No query gives an adapter's limit on inline data: it only refuses too much.
  auto pair = create(wants_inline ? job.size : 0);
  end.can_inline = wants_inline && pair;
  end.sender = made(pair || !wants_inline ? std::move(pair) : create(0), job, *end.port);
}

void create_xrc_receiver(Endpoint& end, const Job& job) {
  ibv_context* const context = end.port->device.context();
  ibv_xrcd_init_attr domain{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
  end.xrc_domain = made(verbs::own(ibv_open_xrcd(context, &domain), "open an XRC domain"), job, *end.port);
  ibv_srq_init_attr_ex queue{.attr = {.max_wr = end.geometry.receive_depth, .max_sge = 1},
                             .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                                          IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
                             .srq_type = IBV_SRQT_XRC,
                             .pd = end.domain.get(),
                             .xrcd = end.xrc_domain.get(),
                             .cq = end.completions.get()};
  end.xrc_queue =
      made(verbs::own(ibv_create_srq_ex(context, &queue), "create a shared receive queue"), job, *end.port);
  ibv_qp_init_attr_ex pair{
      .qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = end.xrc_domain.get()};
  end.xrc_receiver =
      made(verbs::own(ibv_create_qp_ex(context, &pair), "create a queue pair"), job, *end.port);
}

ibv_ah_attr path_to(std::uint32_t lid, std::uint32_t port, const Side& side) {
  return {.dlid = static_cast<std::uint16_t>(lid),
          .sl = static_cast<std::uint8_t>(side.service_level),
          .src_path_bits = static_cast<std::uint8_t>(side.path_bits),
          .static_rate = static_rate_code(side.static_rate).value_or(IBV_RATE_MAX),
          .port_num = static_cast<std::uint8_t>(port)};
}

ibv_ah_attr primary_path(const Endpoint& end, const Side& side, const Route& route) {
  const model::TestPort& port = end.port->port;
  ibv_ah_attr path = path_to(end.peer.lid, port.number, side);
  if (!route.peer_gid || !port.gid) return path;
  path.is_global = 1;
  path.grh = {.sgid_index = static_cast<std::uint8_t>(port.gid->index),
              .hop_limit = 64,
              .traffic_class = static_cast<std::uint8_t>(side.traffic_class)};
  std::ranges::copy(route.peer_gid->bytes, path.grh.dgid.raw);
  return path;
}

}  // namespace

Geometry::Geometry(const Job& job, const ibv_device_attr& limits) {
  const Plan& plan = job.plan;
  const Test& test = plan.test();
  const bool exchanges = test.shape != Shape::one_way && !test.is_one_sided();
  sends = job.is_client || exchanges;
  receives = (!job.is_client || exchanges) && test.operation <= Operation::write;
  headroom = test.transport == Transport::ud ? kRoutingHeader : 0;
  slot_size = job.size + headroom;

  const bool streaming = test.shape != Shape::latency;
  send_depth = streaming ? (plan.depth != 0 ? plan.depth : 512) : 64;
  receive_depth = streaming ? std::max(2048U, 2 * plan.depth) : 16;
  if (test.is_atomic() && (plan.verify || test.always_verifies())) {
    slots = test.always_verifies() ? std::min(plan.wanted_size() / kAtomicSize, 1024U) : 1024;
    send_depth = std::min(send_depth, slots);
  } else if (plan.verify && test.operation != Operation::bare_write) {
    slots = std::clamp((64U << 20) / plan.streams / std::max(slot_size, 1U), 4U, 256U);
    // A write lands before it takes a receive, so one more slot is in use than there are receives.
    receive_depth = std::min(receive_depth, slots - 2);
    if (streaming) send_depth = std::min(send_depth, slots - 2);
  }
  const auto most = static_cast<std::uint32_t>(std::min(limits.max_qp_wr, limits.max_cqe / 2));
  // Some drivers refuse a queue of no entries.
  send_depth = sends ? std::min(send_depth, most) : 1;
  receive_depth = receives ? std::min(receive_depth, most) : 1;
}

Endpoint::Endpoint(const Job& job, std::shared_ptr<const ChosenPort> chosen, ChosenGpu* gpu,
                   std::optional<verbs::CmConnection> connection)
    : port(std::move(chosen)),
      cm(std::move(connection)),
      geometry(job, port->device.limits()),
      domain(need(verbs::allocate_domain(port->device.context()), kCreating)),
      source(domain.get(), Payload::room_for(job.size),
             ordering(job) | (remote_access(job) & IBV_ACCESS_REMOTE_READ), gpu),
      // iWARP delivers the answer to a read as a write.
      sink(domain.get(), std::size_t{geometry.slots} * geometry.slot_size,
           IBV_ACCESS_LOCAL_WRITE | ordering(job) | (remote_access(job) & ~unsigned{IBV_ACCESS_REMOTE_READ}) |
               (cm && job.is_client ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U),
           gpu),
      completions(need(verbs::CompletionQueue::create(port->device.context(),
                                                      geometry.send_depth + geometry.receive_depth),
                       kCreating)) {
  if (job.plan.test().is_atomic() && port->device.limits().atomic_cap == IBV_ATOMIC_NONE)
    give_up(Failure::Kind::unsupported, kCreating, port->port.device + " has no atomic operations");
  const verbs::ScatterToCompletion scatter(!sink.is_on_gpu());
  if (job.plan.test().transport == Transport::xrc) create_xrc_receiver(*this, job);
  create_plain(*this, job);
}

std::uint8_t Endpoint::read_depth(const Side& side) const {
  const ibv_device_attr& limits = port->device.limits();
  const auto most =
      static_cast<std::uint32_t>(std::min({limits.max_qp_rd_atom, limits.max_qp_init_rd_atom, 255}));
  if (side.read_depth > most)
    give_up(kCreating,
            fmt::format("device only supports {} (< {}) RDMA reads or atomics", most, side.read_depth));
  return static_cast<std::uint8_t>(side.read_depth != 0 ? side.read_depth : most);
}

std::optional<std::uint32_t> Endpoint::adopt_connection() const {
  // rdma_cm's own timer is 655 ms. iWARP has none, and refuses.
  ibv_qp_attr attributes{.min_rnr_timer = kNotReadyTimer};
  ibv_modify_qp(sender.get(), &attributes, IBV_QP_MIN_RNR_TIMER);
  ibv_qp_init_attr unused{};
  if (ibv_query_qp(sender.get(), &attributes, IBV_QP_PATH_MTU, &unused) != 0) return std::nullopt;
  return verbs::mtu_bytes(attributes.path_mtu);
}

Node Endpoint::node_for(const Job& job, const ibv_qp* pair) const {
  const Side& side = job.side();
  Node node{.lid = port->port.lid,
            .qp = pair->qp_num,
            .psn = std::random_device()() & 0xffffff,
            .read_depth = read_depth(side)};
  const unsigned access = remote_access(job);
  const TestBuffer& exposed = access == IBV_ACCESS_REMOTE_READ ? source : sink;
  if (access != 0) node.address = exposed.address(), node.key = exposed.remote_key();
  if (xrc_queue)
    need(verbs::checked(ibv_get_srq_num(xrc_queue.get(), &node.srq), "number the queue"), kCreating);
  if (side.alternate_port != 0 && !cm) {
    const ibv_port_attr state = need(port->device.port(side.alternate_port), kCreating);
    if (state.link_layer == IBV_LINK_LAYER_ETHERNET)
      give_up(Failure::Kind::unsupported, kCreating, "an alternate path needs InfiniBand");
    if (state.state != IBV_PORT_ACTIVE)
      give_up(kCreating, fmt::format("the alternate port {} is not active", side.alternate_port));
    node.alternate_lid = state.lid + (side.path_bits & ((1U << state.lmc) - 1));
  }
  return node;
}

void Endpoint::connect(const Job& job, ibv_qp* pair, const Node& own, const Route& route) {
  const Side& side = job.side();
  const ibv_qp_type type = pair->qp_type;
  ibv_qp_attr wanted{.path_mtu = verbs::mtu_code(route.mtu).value_or(IBV_MTU_256),
                     .qkey = wire::qperf::kQueueKey,
                     .rq_psn = peer.psn & 0xffffff,
                     .sq_psn = own.psn,
                     .dest_qp_num = peer.qp & 0xffffff,
                     .qp_access_flags = remote_access(job),
                     .ah_attr = primary_path(*this, side, route),
                     .pkey_index = port->pkey_index,
                     .max_rd_atomic = static_cast<std::uint8_t>(std::min(own.read_depth, peer.read_depth)),
                     .max_dest_rd_atomic = static_cast<std::uint8_t>(own.read_depth),
                     .min_rnr_timer = kNotReadyTimer,
                     .port_num = static_cast<std::uint8_t>(port->port.number),
                     .timeout = kAckTimeout,
                     .retry_cnt = kRetries,
                     .rnr_retry = kRetries};
  const auto move_to = [&](ibv_qp_state state, int mask, std::string_view advice = {}) {
    wanted.qp_state = state;
    need(verbs::change_state(pair, wanted, mask), kConnecting, advice);
  };
  const std::string_view no_route =
      route.peer_gid ? "Check that the peer's GID can be reached from this one: ping its address." : "";

  move_to(IBV_QPS_INIT,
          IBV_QP_PKEY_INDEX | IBV_QP_PORT | (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
  int to_receive = type == IBV_QPT_UD ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  if (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV)
    to_receive |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  move_to(IBV_QPS_RTR, to_receive, no_route);

  int to_send = IBV_QP_SQ_PSN | (type == IBV_QPT_XRC_RECV ? IBV_QP_TIMEOUT : 0);
  if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND)
    to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  if (peer.alternate_lid != 0 && (type == IBV_QPT_RC || type == IBV_QPT_UC)) {
    // With an alternate port at one end only, the other keeps its own port for both paths.
    wanted.alt_ah_attr =
        path_to(peer.alternate_lid, side.alternate_port != 0 ? side.alternate_port : wanted.port_num, side);
  } else if (own.alternate_lid != 0 && (type == IBV_QPT_RC || type == IBV_QPT_UC)) {
    wanted.alt_ah_attr = path_to(peer.lid, side.alternate_port, side);
  }
  if (wanted.alt_ah_attr.port_num != 0) {
    wanted.alt_port_num = wanted.alt_ah_attr.port_num;
    if (job.plan.pkey)
      wanted.alt_pkey_index = find_pkey(port->device, wanted.alt_port_num, *job.plan.pkey).first;
    wanted.alt_timeout = kAckTimeout;
    wanted.path_mig_state = IBV_MIG_REARM;
    to_send |= IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
  }
  move_to(IBV_QPS_RTS, to_send);
  if (type == IBV_QPT_UD) {
    destination = need(verbs::own(ibv_create_ah(domain.get(), &wanted.ah_attr), "create an address handle"),
                       kConnecting, no_route);
  }
}

}  // namespace fabscope::bench
