// One rank's part in a mesh: its servers, and the tests that it is told to run.
#pragma once

#include <thread>

#include "bench/acceptance.h"
#include "bench/client.h"
#include "bench/rdma/gpu_choice.h"
#include "bench/server/allow_list.h"
#include "mesh/conductor.h"
#include "mesh/job/own_port.h"

namespace fabscope::mesh {

/// The same on every rank.
struct Settings {
  struct Probe {
    bench::Plan plan;
    /// Its messages are to be as large as one packet can be between any two ranks.
    bool fills_a_packet = false;
  };

  /// Of each step of a test.
  [[nodiscard]] Duration timeout() const { return probes.front().plan.client.timeout; }

  std::vector<Probe> probes;
  std::optional<bench::BandwidthLimit> min_bandwidth;
  /// The n-th rank of a host takes the n-th of each, or starts again at the first.
  std::vector<std::string> interfaces;
  std::vector<DeviceChoice> devices;
  /// The first port that a host's servers listen on. Zero for any.
  std::uint16_t first_port = 0;
  /// A server runs one test at a time, so an incast needs one for each sender.
  std::uint32_t servers = 1;
  /// The user that root switches to, and who is told if it cannot.
  std::optional<std::string> user;
  std::function<void(const std::string&)> warn;
  /// If set, its text goes to rank 0 with each result.
  std::function<std::string(const model::TestResult&)> describe;
};

/// What a test says of its path. Nothing if it was interrupted.
std::optional<model::PairResult> pair_result(const model::TestResult& test, Duration taken, Duration timeout);

// Orders, of which these come first and in this order. Each answer is lines of JSON.
inline constexpr std::string_view kOpenPort = "port\n";
/// With the answers to the one before. A rank that has GPU memory answers with its GPU.
inline constexpr std::string_view kMeetOthers = "meet\n";
std::string order_for(const Step& step);

class Member {
 public:
  /// Borrows the settings, and the host of each rank.
  Member(const Settings& settings, std::uint32_t rank, const std::vector<std::string>& hosts);

  /// A result's line is followed by that of its description, if there is to be one.
  Result<std::string> obey(std::string_view order);

  // Once it has met the others.
  [[nodiscard]] std::vector<model::MeshRank> ranks() const;
  [[nodiscard]] std::vector<model::MeshProbe> probes() const;

 private:
  struct Peer {
    OwnPort port;
    std::vector<std::uint16_t> listening;
    /// Every address of its host, since routing decides which one a connection comes from.
    std::vector<std::string> sources;
  };

  std::string open_port();
  void meet(std::string_view ports);
  void set_port(bench::Side& side, std::uint32_t rank) const;
  std::string open_gpu();
  [[nodiscard]] bench::AllowList other_ranks() const;
  void start_servers();
  [[nodiscard]] std::string address_of(const Peer& peer) const;
  std::string run(std::string_view step) const;

  const Settings& settings_;
  std::uint32_t rank_;
  const std::vector<std::string>& hosts_;
  std::vector<Peer> peers_;
  std::vector<bench::Plan> plans_;
  /// Held for the whole job, so that no test has to wait for it to start.
  std::optional<bench::ChosenGpu> gpu_;
  std::vector<Descriptor> listeners_;
  std::vector<std::jthread> servers_;
};

}  // namespace fabscope::mesh
