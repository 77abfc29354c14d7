// The tests, in the order that gives them their numbers in qperf's protocol.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace fabscope::bench {

enum class Transport : std::uint8_t { none, rds, sctp, sdp, tcp, udp, rc, uc, ud, xrc };

/// `write` carries immediate data and so completes at its target; `bare_write` is seen only in memory.
enum class Operation : std::uint8_t { send, write, bare_write, read, compare_swap, fetch_add };

enum class Shape : std::uint8_t { conf, quit, one_way, both_ways, latency };

struct Test {
  std::string_view name;
  Transport transport;
  Shape shape;
  Operation operation;
  std::uint32_t default_size;
  std::string_view summary;

  [[nodiscard]] std::uint16_t number() const;
  [[nodiscard]] bool is_rdma() const { return transport >= Transport::rc; }
  [[nodiscard]] bool is_atomic() const { return operation >= Operation::compare_swap; }
  /// Whether the server's processor has no part in it.
  [[nodiscard]] bool is_one_sided() const { return operation >= Operation::read; }
  [[nodiscard]] bool is_lossy() const {
    return transport == Transport::udp || transport == Transport::uc || transport == Transport::ud;
  }
  [[nodiscard]] bool is_bandwidth() const {
    return (shape == Shape::one_way || shape == Shape::both_ways) && !is_atomic();
  }
  [[nodiscard]] bool always_verifies() const { return name.starts_with("ver_"); }
  /// Whether stock qperf can end it after a number of messages.
  [[nodiscard]] bool counted_by_qperf() const {
    return is_rdma() && shape == Shape::one_way && operation == Operation::send;
  }
};

std::span<const Test> all_tests();
/// Null if there is none.
const Test* find_test(std::string_view name);

/// "TCP"
std::string_view name_of(Transport transport);

}  // namespace fabscope::bench
