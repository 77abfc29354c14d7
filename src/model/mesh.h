// The results of tests between many hosts.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "base/time.h"

namespace fabscope::model {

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
};

/// One test at one size. Results can be compared only if their probe is the same.
struct MeshProbe {
  bool operator==(const MeshProbe&) const = default;

  std::string test;
  std::uint32_t message_bytes = 0;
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
    error,  ///< says nothing of the path: a missing transport, a lack of memory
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

struct Mesh {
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
};

}  // namespace fabscope::model
