// What one bandwidth, latency or rate test between two hosts found.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/host.h"
#include "model/test_gpu.h"

namespace fabscope::model {

struct Traffic {
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
  std::uint64_t errors = 0;
  /// From the start of the test to the last of them.
  Duration time{};
};

/// Time spent by all the processors of a host while `real` went by, in the kernel's classes.
struct CpuTimes {
  Duration real{}, user{}, nice{}, kernel{}, idle{}, io_wait{}, irq{}, soft_irq{}, steal{};

  [[nodiscard]] Duration busy() const { return user + nice + kernel + io_wait + irq + soft_irq + steal; }
};

struct CounterChange {
  /// "mlx5_0:1", "eth0", or "kernel" for those of a protocol.
  std::string source;
  std::string name;
  std::uint64_t change = 0;
  /// What it says about the test. Empty for a counter that healthy traffic moves.
  std::string meaning;
};

enum class GidType : std::uint8_t { infiniband, roce_v1, roce_v2 };

struct TestGid {
  std::array<std::uint8_t, 16> bytes{};
  std::uint32_t index = 0;
  GidType type = GidType::infiniband;

  [[nodiscard]] std::string text() const;
};

/// The RDMA port that one end used.
struct TestPort {
  std::string device;
  std::uint32_t number = 0;
  LinkLayer link_layer = LinkLayer::infiniband;
  std::uint32_t mtu = 0;
  std::uint32_t lid = 0;
  /// Absent where packets are addressed by LID alone.
  std::optional<TestGid> gid;
  /// The P_Key in use, with its membership bit. Absent on Ethernet, and from a peer that does not tell.
  std::optional<std::uint16_t> pkey;

  /// "mlx5_0:1"
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_ethernet() const { return link_layer == LinkLayer::ethernet; }
  [[nodiscard]] std::string_view link_name() const { return is_ethernet() ? "Ethernet" : "InfiniBand"; }
};

/// The NUMA node of an end's adapter, and what of the test was on it.
struct TestPlacement {
  std::uint32_t node = 0;
  bool has_threads = false;
  /// Those in host memory.
  bool has_buffers = false;
};

/// The answer to `conf`.
struct HostSummary {
  std::string node, cpu, os, qperf;
};

/// What one end saw. Stock qperf gives only the tallies, the processors and `max_completions`.
struct TestEnd {
  std::string host;
  std::string address;
  /// Of fabscope. Empty for stock qperf.
  std::string version;
  std::optional<TestPort> port;
  /// The network device of a socket test.
  std::string interface;
  std::optional<std::uint64_t> line_bits_per_second;
  /// Absent for host memory.
  std::optional<TestGpu> gpu;
  std::optional<TestPlacement> placement;

  /// A read counts as sent by the end that was read, and an atomic as received by its target.
  Traffic sent, received;
  /// Empty from a peer that does not tell.
  std::vector<Traffic> received_by_stream;
  std::uint64_t corrupt_messages = 0;
  /// The most that one poll of a completion queue gave.
  std::uint32_t max_completions = 0;
  std::uint32_t processors = 0;
  CpuTimes cpu;
  std::vector<CounterChange> counters;
  std::optional<HostSummary> summary;

  /// "node7 (192.0.2.1) mlx5_0:1 GID 3 ::ffff:192.0.2.1 (RoCE v2) MTU 4096"
  [[nodiscard]] std::string text() const;
};

struct LatencyBin {
  Duration from{}, to{};  ///< `to` is not in the bin
  std::uint64_t samples = 0;
};

struct TestLatency {
  /// A read is timed whole; a ping-pong is halved.
  bool round_trip = false;
  std::uint64_t samples = 0;
  Duration min{}, mean{}, p50{}, p90{}, p99{}, p999{}, max{};
  /// Four bins to a power of two, without the empty ones.
  std::vector<LatencyBin> histogram;
};

struct TestInterval {
  Duration start{}, length{};
  std::uint64_t bytes = 0;
};

struct TestFailure {
  enum class Kind : std::uint8_t {
    error,
    unsupported,  ///< the kernel, the adapter or the peer lacks the transport
    unreachable,  ///< there is no server
    refused,      ///< the server is busy, or its rules forbid the test
    mismatch,     ///< the two ports cannot talk to each other
    silent,       ///< the test started, and nothing arrived
    corrupt,
    interrupted,
  };

  Kind kind = Kind::error;
  /// What was being done: "connecting the queue pairs".
  std::string step;
  std::string cause;
  /// What to check. May be empty.
  std::string advice;
  bool on_server = false;
};

struct TestResult {
  std::string test;
  Time started;
  std::optional<TestFailure> failure;
  /// Whether traffic ran to its end, so that the figures mean something. A failure may go with it.
  bool measured = false;
  bool verified = false;
  std::uint64_t message_bytes = 0;
  std::uint32_t streams = 1;
  std::optional<std::uint32_t> path_mtu;

  Duration elapsed{};
  /// Payload that arrived, in both directions together. Absent for latency tests and atomics.
  std::optional<double> bytes_per_second;
  std::optional<double> sent_bytes_per_second;
  std::optional<double> messages_per_second;
  /// The part of each stream in `bytes_per_second`. Empty if it is not known.
  std::vector<double> stream_bytes_per_second;
  /// Of the slower port's rate, which counts twice when both ends send.
  std::optional<double> line_rate_share;
  std::optional<TestLatency> latency;
  std::vector<TestInterval> intervals;
  /// For UDP, UC and UD between two fabscopes.
  std::optional<std::uint64_t> lost_messages;

  /// The client's port as it was asked for, if the test ran on several rails at once.
  std::string rail;
  TestEnd client, server;
  std::vector<std::string> notes;
  /// The acceptance limits that it missed, in words.
  std::vector<std::string> missed;

  [[nodiscard]] std::uint64_t sent_messages() const { return client.sent.messages + server.sent.messages; }
  [[nodiscard]] std::uint64_t received_messages() const {
    return client.received.messages + server.received.messages;
  }
};

/// Of the results of one test that ran on several rails at once.
struct RailTotal {
  explicit RailTotal(std::span<const TestResult> results);

  std::size_t rails = 0, failed = 0;
  /// Sums over the rails that were measured.
  std::optional<double> bytes_per_second, messages_per_second;
};

/// As in JSON, which is also how they are printed.
std::string_view name_of(GidType type);
std::string_view name_of(TestFailure::Kind kind);

}  // namespace fabscope::model
