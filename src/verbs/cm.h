// One reliable connection made by the RDMA connection manager.
#pragma once

#include <rdma/rdma_cma.h>

#include "base/time.h"
#include "verbs/owned.h"

namespace fabscope::verbs {

/// No call waits. After each that starts something, wait for `descriptor` and then call `expect`.
class CmConnection {
 public:
  static Result<CmConnection> create();

  [[nodiscard]] int descriptor() const { return channel_->fd; }
  /// Its `verbs` and `port_num` are set once the address is resolved or a request has come.
  [[nodiscard]] rdma_cm_id* id() const { return id_.get(); }

  /// Gives the port.
  Result<std::uint16_t> listen(sockaddr_storage address) const;
  Result<> set_traffic_class(std::uint8_t value) const;
  Result<> resolve_address(sockaddr_storage address, Duration timeout) const;
  Result<> resolve_route(Duration timeout) const;
  Result<Owned<ibv_qp>> create_queue_pair(ibv_pd* domain, ibv_qp_init_attr& wanted) const;
  /// `read_depth` is the most reads and atomics that may be outstanding in each direction.
  Result<> connect(std::uint8_t read_depth) const;
  Result<> accept(std::uint8_t read_depth) const;
  void disconnect() const { rdma_disconnect(id_.get()); }

  /// Takes the next event, which must be of this type. A request ends the listening.
  Result<> expect(rdma_cm_event_type type);

 private:
  struct Destroy {
    void operator()(rdma_event_channel* channel) const { rdma_destroy_event_channel(channel); }
    void operator()(rdma_cm_id* id) const { rdma_destroy_id(id); }
  };

  CmConnection() = default;

  std::unique_ptr<rdma_event_channel, Destroy> channel_;
  std::unique_ptr<rdma_cm_id, Destroy> id_;
  rdma_conn_param requested_{};
};

}  // namespace fabscope::verbs
