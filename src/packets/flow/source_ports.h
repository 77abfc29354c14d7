// How Linux picks the UDP source port of a RoCEv2 queue pair, when the application gives no flow label.
#pragma once

#include <cstdint>

namespace fabscope::packets {

/// RoCEv2 uses the ports from 0xc000 on.
inline constexpr std::uint32_t kSourcePorts = 0x4000;

/// Hardware drivers take it from both queue pair numbers, so that both directions have the same. See
/// `rdma_get_udp_sport` in the kernel.
constexpr std::uint16_t port_of_connection(std::uint32_t one_qp, std::uint32_t other_qp) {
  std::uint64_t product = std::uint64_t{one_qp} * other_qp;
  product ^= product >> 20;
  product ^= product >> 40;
  const std::uint64_t flow_label = product & 0xfffff;
  return static_cast<std::uint16_t>(0xc000 | ((flow_label % kSourcePorts) ^ (flow_label / kSourcePorts)));
}

/// Soft-RoCE takes it from the sender's own number, by the kernel's `hash_32`.
constexpr std::uint16_t soft_roce_port(std::uint32_t own_qp) {
  return static_cast<std::uint16_t>(0xc000 | ((own_qp * 0x61c88647U) >> 18));
}

}  // namespace fabscope::packets
