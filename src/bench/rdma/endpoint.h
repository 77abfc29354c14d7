// The verbs objects of one stream at one end.
#pragma once

#include "bench/rdma/ports.h"
#include "bench/rdma/test_buffer.h"
#include "bench/session/test_stream.h"
#include "verbs/cm.h"
#include "verbs/queues.h"

namespace fabscope::bench {

/// A UD message lands after room for a routing header, whether it had one or not.
inline constexpr std::uint32_t kRoutingHeader = 40;
inline constexpr std::uint32_t kAtomicSize = 8;

/// How much room a job needs. Both ends work out the same `slots`.
struct Geometry {
  Geometry(const Job& job, const ibv_device_attr& limits);

  bool sends, receives;
  /// Places where messages land, in turn. One, unless each is to be checked.
  std::uint32_t slots = 1;
  std::uint32_t slot_size;
  /// Of a message within its slot.
  std::uint32_t headroom;
  std::uint32_t send_depth, receive_depth;
};

/// How packets reach the peer, without rdma_cm.
struct Route {
  std::uint32_t mtu = 0;
  /// Absent where LIDs are enough.
  std::optional<model::TestGid> peer_gid;
};

/// The constructor and the steps may throw Abort.
struct Endpoint {
  /// `gpu` is null for host memory.
  Endpoint(const Job& job, std::shared_ptr<const ChosenPort> chosen, ChosenGpu* gpu,
           std::optional<verbs::CmConnection> connection);

  /// What the peer needs to reach `pair`, which is one of ours.
  [[nodiscard]] wire::qperf::Node node_for(const Job& job, const ibv_qp* pair) const;
  /// Makes it ready to send.
  void connect(const Job& job, ibv_qp* pair, const wire::qperf::Node& own, const Route& route);
  /// For a pair that rdma_cm has connected. Gives the MTU that it chose.
  [[nodiscard]] std::optional<std::uint32_t> adopt_connection() const;
  [[nodiscard]] std::uint8_t read_depth(const Side& side) const;

  std::shared_ptr<const ChosenPort> port;
  std::optional<verbs::CmConnection> cm;
  Geometry geometry;
  verbs::Owned<ibv_pd> domain;
  /// The pattern, which a peer may at most read, and the zeros that messages land on.
  TestBuffer source, sink;
  verbs::CompletionQueue completions;
  verbs::Owned<ibv_xrcd> xrc_domain;
  verbs::Owned<ibv_srq> xrc_queue;
  /// XRC has a queue pair for each direction. Every other transport has only `sender`.
  verbs::Owned<ibv_qp> sender, xrc_receiver;
  verbs::Owned<ibv_ah> destination;
  bool can_inline = false;
  wire::qperf::Node peer;
};

}  // namespace fabscope::bench
