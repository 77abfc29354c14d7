#include "verbs/cm.h"

#include <arpa/inet.h>

namespace fabscope::verbs {
namespace {

int in_milliseconds(Duration duration) { return static_cast<int>(duration / 1ms); }

rdma_conn_param with_depths(std::uint8_t incoming, std::uint8_t outgoing) {
  return {
      .responder_resources = incoming, .initiator_depth = outgoing, .retry_count = 7, .rnr_retry_count = 7};
}

}  // namespace

Result<CmConnection> CmConnection::create() {
  CmConnection connection;
  connection.channel_.reset(rdma_create_event_channel());
  rdma_cm_id* id = nullptr;
  if (!connection.channel_ || rdma_create_id(connection.channel_.get(), &id, nullptr, RDMA_PS_TCP) != 0)
    return fail("cannot open rdma_cm: {}", errno_text());
  connection.id_.reset(id);
  return connection;
}

Result<std::uint16_t> CmConnection::listen(sockaddr_storage address) const {
  if (rdma_bind_addr(id(), reinterpret_cast<sockaddr*>(&address)) != 0 || rdma_listen(id(), 1) != 0)
    return fail("cannot listen with rdma_cm: {}", errno_text());
  return ntohs(rdma_get_src_port(id()));
}

Result<> CmConnection::set_traffic_class(std::uint8_t value) const {
  return checked(rdma_set_option(id(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &value, sizeof value),
                 "set the traffic class");
}

Result<> CmConnection::resolve_address(sockaddr_storage address, Duration timeout) const {
  return checked(
      rdma_resolve_addr(id(), nullptr, reinterpret_cast<sockaddr*>(&address), in_milliseconds(timeout)),
      "resolve the address");
}

Result<> CmConnection::resolve_route(Duration timeout) const {
  return checked(rdma_resolve_route(id(), in_milliseconds(timeout)), "resolve the route");
}

Result<Owned<ibv_qp>> CmConnection::create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted) const {
  return own(rdma_create_qp(id(), domain, &wanted) == 0 ? id_->qp : nullptr, "create a queue pair");
}

Result<> CmConnection::connect(std::uint8_t read_depth) const {
  rdma_conn_param parameters = with_depths(read_depth, read_depth);
  return checked(rdma_connect(id(), &parameters), "connect");
}

Result<> CmConnection::accept(std::uint8_t read_depth) const {
  rdma_conn_param parameters = with_depths(std::min(read_depth, requested_.responder_resources),
                                           std::min(read_depth, requested_.initiator_depth));
  return checked(rdma_accept(id(), &parameters), "accept the connection");
}

Result<> CmConnection::expect(rdma_cm_event_type type) {
  rdma_cm_event* pending = nullptr;
  if (rdma_get_cm_event(channel_.get(), &pending) != 0) return fail("cannot read rdma_cm: {}", errno_text());
  const rdma_cm_event event = *pending;
  rdma_ack_cm_event(pending);
  if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
    id_.reset(event.id);
    requested_ = event.param.conn;
  }
  if (event.event == type) return {};
  // A positive status is the transport's own, such as InfiniBand's reason for a rejection.
  return fail("rdma_cm gave {} ({})", rdma_event_str(event.event),
              event.status < 0 ? std::generic_category().message(-event.status)
                               : fmt::format("status {}", event.status));
}

}  // namespace fabscope::verbs
