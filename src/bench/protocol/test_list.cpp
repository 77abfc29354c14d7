#include "bench/protocol/test_list.h"

#include <algorithm>
#include <array>

namespace fabscope::bench {
namespace {

constexpr std::array<Test, 36> list_tests() {
  using enum Transport;
  using enum Shape;
  using enum Operation;
  constexpr std::uint32_t kKi = 1024;
  return {{
      {"conf", none, conf, send, 0, "The two hosts' processors, systems and versions"},
      {"quit", none, quit, send, 0, "Stops the server"},
      {"rds_bw", rds, one_way, send, 8 * kKi, "RDS bandwidth"},
      {"rds_lat", rds, latency, send, 1, "RDS latency"},
      {"sctp_bw", sctp, one_way, send, 32 * kKi, "SCTP bandwidth"},
      {"sctp_lat", sctp, latency, send, 1, "SCTP latency"},
      {"sdp_bw", sdp, one_way, send, 64 * kKi, "SDP bandwidth"},
      {"sdp_lat", sdp, latency, send, 1, "SDP latency"},
      {"tcp_bw", tcp, one_way, send, 64 * kKi, "TCP bandwidth"},
      {"tcp_lat", tcp, latency, send, 1, "TCP latency"},
      {"udp_bw", udp, one_way, send, 32 * kKi, "UDP bandwidth"},
      {"udp_lat", udp, latency, send, 1, "UDP latency"},
      {"rc_bi_bw", rc, both_ways, send, 64 * kKi, "RC send bandwidth, both ways"},
      {"rc_bw", rc, one_way, send, 64 * kKi, "RC send bandwidth"},
      {"rc_compare_swap_mr", rc, one_way, compare_swap, 8, "Rate of compare-and-swap"},
      {"rc_fetch_add_mr", rc, one_way, fetch_add, 8, "Rate of fetch-and-add"},
      {"rc_lat", rc, latency, send, 1, "RC send latency"},
      {"rc_rdma_read_bw", rc, one_way, read, 64 * kKi, "RC read bandwidth"},
      {"rc_rdma_read_lat", rc, latency, read, 1, "RC read latency, as a round trip"},
      {"rc_rdma_write_bw", rc, one_way, write, 64 * kKi, "RC write bandwidth"},
      {"rc_rdma_write_lat", rc, latency, write, 1, "RC write latency"},
      {"rc_rdma_write_poll_lat", rc, latency, bare_write, 1, "RC write latency, polling memory"},
      {"uc_bi_bw", uc, both_ways, send, 64 * kKi, "UC send bandwidth, both ways"},
      {"uc_bw", uc, one_way, send, 64 * kKi, "UC send bandwidth"},
      {"uc_lat", uc, latency, send, 1, "UC send latency"},
      {"uc_rdma_write_bw", uc, one_way, write, 64 * kKi, "UC write bandwidth"},
      {"uc_rdma_write_lat", uc, latency, write, 1, "UC write latency"},
      {"uc_rdma_write_poll_lat", uc, latency, bare_write, 1, "UC write latency, polling memory"},
      {"ud_bi_bw", ud, both_ways, send, 2 * kKi, "UD send bandwidth, both ways"},
      {"ud_bw", ud, one_way, send, 2 * kKi, "UD send bandwidth"},
      {"ud_lat", ud, latency, send, 1, "UD send latency"},
      {"ver_rc_compare_swap", rc, one_way, compare_swap, 64 * kKi, "Checks each compare-and-swap"},
      {"ver_rc_fetch_add", rc, one_way, fetch_add, 64 * kKi, "Checks each fetch-and-add"},
      {"xrc_bi_bw", xrc, both_ways, send, 64 * kKi, "XRC send bandwidth, both ways"},
      {"xrc_bw", xrc, one_way, send, 64 * kKi, "XRC send bandwidth"},
      {"xrc_lat", xrc, latency, send, 1, "XRC send latency"},
  }};
}

constexpr std::array kTests = list_tests();

}  // namespace

std::uint16_t Test::number() const { return static_cast<std::uint16_t>(this - kTests.data()); }

std::span<const Test> all_tests() { return kTests; }

const Test* find_test(std::string_view name) {
  const auto* found = std::ranges::find(kTests, name, &Test::name);
  return found == kTests.end() ? nullptr : found;
}

std::string_view name_of(Transport transport) {
  constexpr std::array kNames{"", "RDS", "SCTP", "SDP", "TCP", "UDP", "RC", "UC", "UD", "XRC"};
  return kNames.at(static_cast<std::size_t>(transport));
}

}  // namespace fabscope::bench
