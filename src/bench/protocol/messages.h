// What two fabscopes say to each other, beyond qperf's protocol.
//
// A client offers it with `kOffer` as its version's third number, which qperf ignores. A server accepts by
// answering `kAcceptance`, which no reply of qperf's can start with: those are a port below 65536, the
// address of a page, or text. From then on everything is a frame, which is one tagged member.
//
// The tags here are released: add to them, and never change one.
#pragma once

#include "bench/protocol/plan.h"
#include "bench/session/abort.h"
#include "wire/tagged.h"

namespace fabscope::bench {

inline constexpr std::uint16_t kOffer = 0xfab5;
inline constexpr std::string_view kAcceptance = "\xff\x66\x73\x01";
inline constexpr std::size_t kLargestFrame = std::size_t{1} << 20;

enum class Tag : std::uint8_t {
  record = 1,  ///< one of qperf's records or phrases, as it is
  plan,
  identity,
  turn,  ///< how many tests are ahead, again and again until there are none
  port,
  alive,
  done,
  report,
  failure,  ///< the last that this version knows
};

/// An RDMA port that could be a rail.
struct ListedPort {
  bool operator==(const ListedPort&) const = default;

  std::string device;
  std::uint32_t number = 0;
  bool is_active = false;
};

struct Identity {
  /// With the server's name and version.
  model::TestEnd end;
  /// A server without these would skip those parts of a plan, and run another test than the one asked for.
  bool knows_gpus = false;
  bool knows_rails = false;
  /// If the plan wants them.
  std::vector<ListedPort> ports;
};

struct PortOffer {
  /// Absent if rdma_cm will choose, and the address does not show what.
  std::optional<model::TestPort> port;
  /// Whether it wants GIDs used on InfiniBand too.
  bool routed = false;
};

/// This end will send no more.
struct Done {
  std::uint64_t messages = 0;
  /// It was interrupted, and the other should stop too.
  bool early = false;
};

struct Report {
  model::TestEnd end;
  /// Of what it received.
  std::vector<model::TestInterval> intervals;
};

}  // namespace fabscope::bench

namespace fabscope::wire::tagged {

/// Gives members the tags 1, 2, 3 and so on, in the order in which they are listed.
void in_order(auto&& member, auto&... members) {
  std::uint8_t tag = 0;
  (member(++tag, members), ...);
}

template <>
struct Members<bench::Waiting> {
  static constexpr auto kLast = bench::Waiting::events;
};
template <>
struct Members<model::LinkLayer> {
  static constexpr auto kLast = model::LinkLayer::ethernet;
};
template <>
struct Members<model::GidType> {
  static constexpr auto kLast = model::GidType::roce_v2;
};
template <>
struct Members<bench::Failure::Kind> {
  static constexpr auto kLast = bench::Failure::Kind::interrupted;
};
template <>
struct Members<model::GpuRegistration> {
  static constexpr auto kLast = model::GpuRegistration::peermem;
};
template <>
struct Members<model::PciDistance> {
  static constexpr auto kLast = model::PciDistance::other_numa_node;
};

template <>
struct Members<bench::MemoryChoice> {
  static void list(auto& it, auto&& member) { in_order(member, it.type, it.gpu, it.registration); }
};
template <>
struct Members<bench::Side> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.device, it.port, it.gid_index, it.traffic_class, it.service_level, it.path_bits,
             it.alternate_port, it.read_depth, it.static_rate, it.socket_buffer, it.cpu, it.waiting,
             it.timeout, it.memory, it.rails, it.rail);
  }
};
template <>
struct Members<bench::Plan> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.test_number, it.size, it.mtu, it.duration, it.count, it.warm_up, it.interval,
             it.streams, it.batch, it.depth, it.data_port, it.verify, it.touch, it.use_cm, it.qperf_defaults,
             it.counters, it.client, it.server, it.pkey, it.group, it.wants_ports);
  }
};
template <>
struct Members<model::TestGid> {
  static void list(auto& it, auto&& member) { in_order(member, it.bytes, it.index, it.type); }
};
template <>
struct Members<model::TestPort> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.device, it.number, it.link_layer, it.mtu, it.lid, it.gid, it.pkey);
  }
};
template <>
struct Members<model::Traffic> {
  static void list(auto& it, auto&& member) { in_order(member, it.bytes, it.messages, it.errors, it.time); }
};
template <>
struct Members<model::CpuTimes> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.real, it.user, it.nice, it.kernel, it.idle, it.io_wait, it.irq, it.soft_irq,
             it.steal);
  }
};
template <>
struct Members<model::CounterChange> {
  static void list(auto& it, auto&& member) { in_order(member, it.source, it.name, it.change, it.meaning); }
};
template <>
struct Members<model::TestGpu> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.index, it.name, it.pci_address, it.distance, it.registration);
  }
};
template <>
struct Members<model::TestPlacement> {
  static void list(auto& it, auto&& member) { in_order(member, it.node, it.has_threads, it.has_buffers); }
};
template <>
struct Members<model::TestEnd> {
  static void list(auto& it, auto&& member) {
    in_order(member, it.host, it.version, it.port, it.interface, it.line_bits_per_second, it.sent,
             it.received, it.corrupt_messages, it.max_completions, it.processors, it.cpu, it.counters, it.gpu,
             it.placement, it.received_by_stream);
  }
};
template <>
struct Members<bench::ListedPort> {
  static void list(auto& it, auto&& member) { in_order(member, it.device, it.number, it.is_active); }
};
/// A TestEnd with more members, whose tags leave room for its own.
template <>
struct Members<bench::Identity> {
  static void list(auto& it, auto&& member) {
    Members<model::TestEnd>::list(it.end, member);
    member(128, it.knows_gpus);
    member(129, it.knows_rails);
    member(130, it.ports);
  }
};
template <>
struct Members<model::TestInterval> {
  static void list(auto& it, auto&& member) { in_order(member, it.start, it.length, it.bytes); }
};
template <>
struct Members<bench::Failure> {
  static void list(auto& it, auto&& member) { in_order(member, it.kind, it.step, it.cause, it.advice); }
};
template <>
struct Members<bench::PortOffer> {
  static void list(auto& it, auto&& member) { in_order(member, it.port, it.routed); }
};
template <>
struct Members<bench::Done> {
  static void list(auto& it, auto&& member) { in_order(member, it.messages, it.early); }
};
template <>
struct Members<bench::Report> {
  static void list(auto& it, auto&& member) { in_order(member, it.end, it.intervals); }
};

}  // namespace fabscope::wire::tagged
