// What a client asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "bench/protocol/memory_choice.h"
#include "bench/protocol/test_list.h"
#include "wire/qperf.h"

namespace fabscope::bench {

/// What one UDP datagram can hold.
inline constexpr std::uint32_t kLargestDatagram = 65507;

inline constexpr std::uint32_t kMaxStreams = 64;
inline constexpr std::uint32_t kMaxRails = 64;
inline constexpr std::uint32_t kLargestBatch = 64;
inline constexpr std::uint32_t kGreatestDepth = 4096;
/// Of one message from each stream together.
inline constexpr std::uint32_t kLargestSize = 1U << 30;
inline constexpr Duration kLongestTest = std::chrono::days(7);
/// The least timeout for setting up a test that has to wait for a GPU to start, or for other rails.
inline constexpr Duration kSlowSetup = 30s;

enum class Waiting : std::uint8_t {
  /// Verbs poll for 50 us and then sleep. Sockets sleep.
  automatic,
  poll,
  events,
};

/// What may differ between the two ends.
struct Side {
  /// Empty, and port 0, to follow from the address in use.
  std::string device;
  std::uint32_t port = 0;
  std::optional<std::uint32_t> gid_index;
  std::uint32_t traffic_class = 0;
  std::uint32_t service_level = 0;
  std::uint32_t path_bits = 0;
  std::uint32_t alternate_port = 0;
  /// Reads and atomics that may be outstanding. 0 for all that the adapter allows.
  std::uint32_t read_depth = 0;
  /// In qperf's words: "10", "4xQDR".
  std::string static_rate;
  std::uint32_t socket_buffer = 0;
  /// For the first stream; the others take those that follow.
  std::optional<std::uint32_t> cpu;
  Waiting waiting = Waiting::automatic;
  /// For each step, and for traffic that has stopped.
  Duration timeout = 5s;
  MemoryChoice memory;
  /// The device of each rail that this host runs at the same time, and which of them this is. They share out
  /// the GPUs. Empty for a test that runs alone.
  std::vector<std::string> rails;
  std::uint32_t rail = 0;
};

struct Plan {
  std::uint16_t test_number = 0;
  /// By default the test's own, lowered to the MTU for UD.
  std::optional<std::uint32_t> size;
  /// By default the smaller of the two ports'.
  std::optional<std::uint32_t> mtu;
  /// The test ends at whichever comes first. Zero is no limit, but one of them must be set.
  Duration duration = 2s;
  std::uint64_t count = 0;
  /// Round trips that start within it are not sampled, and do not add to `count`.
  Duration warm_up = 100ms;
  Duration interval = 1s;
  std::uint32_t streams = 1;
  /// The most messages for one system call or one post.
  std::uint32_t batch = kLargestBatch;
  /// Work requests in flight. 0 lets it grow as far as the link needs.
  std::uint32_t depth = 0;
  std::uint32_t data_port = 0;
  bool verify = false;
  /// Read what arrives, as an application would.
  bool touch = false;
  bool use_cm = false;
  /// Keep to qperf's choices where they work: the first device if it is InfiniBand, and an MTU of 2048.
  bool qperf_defaults = false;
  /// Whether to read the port counters before and after.
  bool counters = true;
  Side client, server;
  /// The InfiniBand partition. By default each port uses the first entry of its table.
  std::optional<std::uint16_t> pkey;
  /// A number that the tests of one client's rails have in common. The server gives them one turn together.
  std::optional<std::uint64_t> group;
  /// Whether the server is to list its RDMA ports.
  bool wants_ports = false;

  [[nodiscard]] bool uses_gpu() const { return client.memory.is_gpu() || server.memory.is_gpu(); }
  /// How many tests share its turn, with itself.
  [[nodiscard]] std::size_t group_size() const { return group ? server.rails.size() : 1; }
  [[nodiscard]] const Test& test() const { return all_tests()[test_number]; }
  [[nodiscard]] std::uint32_t wanted_size() const { return size.value_or(test().default_size); }
};

/// Refuses what no host could do. Nothing else may be called on a peer's plan before it has passed.
Result<> validate(const Plan& plan);

/// As much of the plan as stock qperf can follow.
wire::qperf::Request to_request(const Plan& plan);
/// What a stock client means. It says nothing of its own side.
Plan from_request(const wire::qperf::Request& request);
/// One end's settings in qperf's form. A port that is not a number becomes one that `validate` refuses.
Side side_from(const wire::qperf::Settings& settings, const Test& test);

/// The ibv_rate that qperf's word stands for.
std::optional<std::uint8_t> static_rate_code(std::string_view word);

}  // namespace fabscope::bench
