// The results of tests between many hosts.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "base/time.h"
#include "model/test_gpu.h"

namespace fabscope::model {

/// The least that a bandwidth test must carry.
struct BandwidthFloor {
  /// Bytes a second, or a fraction.
  double least = 0;
  bool of_line_rate = false;
};

/// One process of the job, and the port that it tests. What is not known is empty or zero.
struct MeshRank {
  /// The host, and then the device or interface if there is one: "node7 mlx5_0:1".
  [[nodiscard]] std::string text() const {
    if (!device.empty()) return host + ' ' + device + ':' + std::to_string(port);
    return interface.empty() ? host : host + ' ' + interface;
  }

  std::string host;  ///< as it calls itself
  std::string device;
  std::uint32_t port = 0;
  std::string interface;
  Guid guid;  ///< the adapter's node GUID
  Lid lid;
  /// The IP addresses and GIDs of the port under test.
  std::vector<Address> addresses;
  std::uint64_t line_bits_per_second = 0;
  /// Why its port could not be used, as its own host saw it: "eth1 has no carrier".
  std::string fault;
  /// It may have used any or all of its host's adapters, as NCCL does.
  bool is_whole_host = false;
  /// The one whose memory its tests use.
  std::optional<TestGpu> gpu;
  /// From `--min-bandwidth`, for the tests that it sends.
  std::optional<BandwidthFloor> floor;
};

/// One test at one size. Results can be compared only if their probe is the same.
struct MeshProbe {
  auto operator<=>(const MeshProbe&) const = default;

  /// Its traffic goes both ways, and its rate is NCCL's bus bandwidth.
  [[nodiscard]] bool is_collective() const { return !gpus.empty(); }

  std::string test;
  std::uint64_t message_bytes = 0;
  /// Of a collective, what each host used: "8 x NVIDIA H100".
  std::string gpus;
};

/// Indexes into `Mesh::ranks`.
using RankPair = std::pair<std::uint32_t, std::uint32_t>;

/// One probe between two ranks.
struct PairResult {
  enum class Outcome : std::uint8_t {
    measured,
    silent,       ///< the test started, and nothing arrived or the traffic stopped
    unreachable,  ///< the test could not be set up
    corrupt,
    error,    ///< says nothing of the path: a missing transport, a lack of memory
    stopped,  ///< its log ends before the test does
  };
  /// What else ran in its round.
  enum class TestConcurrency : std::uint8_t {
    others,  ///< pairs of other ranks
    alone,   ///< a retest, with nothing else on its path
    incast,  ///< other senders to the same rank
  };

  /// Indexes into `Mesh::ranks`. Payload goes from `from` to `to`; a latency test sends it back too.
  std::uint32_t from = 0, to = 0;
  std::uint32_t probe = 0;  ///< an index into `Mesh::probes`
  std::uint32_t round = 0;
  Time at;  ///< its start
  Duration elapsed{};
  Outcome outcome = Outcome::measured;
  TestConcurrency concurrency = TestConcurrency::others;
  std::uint32_t run = 0;  ///< an index into `Mesh::runs`, if the mesh is from logs
  std::optional<double> bytes_per_second;
  /// The median, of half the round trip unless the test is an RDMA read.
  std::optional<Duration> latency;
  /// The quickest, which shows the path's slowest link whatever else was queued on it.
  std::optional<Duration> least_latency;
  /// Messages that both ends sent. `lost` is known of a latency test over datagrams.
  std::uint64_t sent = 0;
  std::optional<std::uint64_t> lost;
  std::string cause;  ///< of a failure
};

/// One run of nccl-tests or rccl-tests, on any number of hosts.
struct CollectiveRun {
  [[nodiscard]] bool is_of_pair() const { return hosts.size() == 2 && leaves_host; }
  /// It did not finish, and that says nothing of any path.
  [[nodiscard]] bool failed_off_the_network() const {
    using enum PairResult::Outcome;
    return outcome == error || (!leaves_host && outcome != measured && outcome != corrupt);
  }

  std::string source;
  /// Where it went wrong, or else where it starts.
  std::uint64_t line = 0;
  /// Sorted. Empty if it failed before it named them.
  std::vector<std::string> hosts;
  /// At its largest size.
  MeshProbe probe;
  PairResult::Outcome outcome = PairResult::Outcome::measured;
  /// Whether ranks on different hosts exchanged data.
  bool leaves_host = false;
  bool has_checked_values = false;
  /// Of a run that was measured.
  std::optional<double> bus_bytes_per_second;
  std::string cause;  ///< of a failure
};

/// A run of nccl-tests that printed nothing, known by its launcher's error or by its log's name.
struct MissingRun {
  std::string source;
  /// Of the launcher's error. Zero and empty if there is none.
  std::uint64_t line = 0;
  std::string cause;
  /// The host that the error names, if any.
  std::string unreachable_host;
  /// Those in the name of its log.
  std::vector<std::string> hosts;
};

struct Mesh {
  /// Logs give no times, ports or line rates. `started` and each result's `at` then mean nothing, a rank is a
  /// whole host, and no two pairs share a round.
  [[nodiscard]] bool is_from_logs() const { return !runs.empty(); }
  [[nodiscard]] std::optional<Time> date() const {
    return is_from_logs() ? std::nullopt : std::optional(started);
  }

  std::string source;
  Time started;
  std::string pattern;  ///< "pairs", "ring", "incast", "rails" or "cover"
  /// Made by a model of the fabric, and not measured.
  bool is_modelled = false;
  /// False if the job was cut short.
  bool is_complete = true;
  std::vector<MeshRank> ranks;
  std::vector<MeshProbe> probes;
  std::vector<PairResult> results;
  /// Of the pattern, without retests. Zero if it is not known.
  std::uint32_t planned_rounds = 0;
  /// Indexes into `ranks`, of those that cut the mesh short by ceasing to answer rank 0.
  std::vector<std::uint32_t> stopped_ranks;
  /// All that its logs hold. Those of two hosts are in `results` too.
  std::vector<CollectiveRun> runs;
  std::vector<MissingRun> missing_runs;
};

}  // namespace fabscope::model
