// The results of one or more meshes, each compared with similar results and mapped to its path.
#pragma once

#include <set>

#include "model/policy.h"
#include "topology/paths/paths.h"

namespace fabscope::rules {

/// One result that says something of its path.
struct Sample {
  [[nodiscard]] bool failed() const { return result->outcome != model::PairResult::Outcome::measured; }
  [[nodiscard]] bool is_corrupt() const { return result->outcome == model::PairResult::Outcome::corrupt; }
  /// Whether only the way from sender to receiver sets its speed.
  [[nodiscard]] bool is_one_way() const {
    return result->bytes_per_second && !probe->is_collective() &&
           probe->test.find("_bi_") == std::string::npos;
  }

  const model::PairResult* result = nullptr;
  const model::MeshProbe* probe = nullptr;
  /// Seconds for a message or for a byte, and what similar tests take. `usual` is zero if it was not
  /// compared.
  double cost = 0;
  double usual = 0;
  bool is_slow = false;
  bool is_lossy = false;
};

/// All that went from one rank to another in one round. Its probes are not independent samples, so they
/// count as one.
struct Visit {
  std::uint32_t from = 0, to = 0;  ///< indexes into `Survey::ranks`
  const model::Mesh* mesh = nullptr;
  std::uint32_t round = 0;
  model::PairResult::TestConcurrency concurrency = model::PairResult::TestConcurrency::others;
  unsigned length = 0;  ///< in cables, if known
  std::uint32_t first_sample = 0, end_sample = 0;
  /// The way there, and from `turn` the way back.
  std::size_t first_hop = 0, turn = 0, end_hop = 0;
};

/// Borrows the meshes and the fabric, which may be null.
class Survey {
 public:
  Survey(std::span<const model::Mesh> meshes, const model::Fabric* known,
         const model::Thresholds& thresholds);

  [[nodiscard]] std::span<const Sample> samples_of(const Visit& visit) const {
    return std::span(samples).subspan(visit.first_sample, visit.end_sample - visit.first_sample);
  }
  [[nodiscard]] std::span<const topology::Hop> way_there(const Visit& visit) const {
    return std::span(hops_).subspan(visit.first_hop, visit.turn - visit.first_hop);
  }
  [[nodiscard]] std::span<const topology::Hop> round_trip(const Visit& visit) const {
    return std::span(hops_).subspan(visit.first_hop, visit.end_hop - visit.first_hop);
  }

  const model::Fabric* fabric;
  /// Those of each mesh in turn. The same port in two meshes has one link.
  const std::vector<model::MeshRank> ranks;
  const topology::Paths paths;
  std::vector<Visit> visits;
  std::vector<Sample> samples;
  /// Of logs: the ranks that are so many that their rate would pass for the usual one, were there no faster
  /// group.
  std::set<std::uint32_t> slow_majority;
  /// Those that are slow even beside them.
  std::set<std::uint32_t> slower_still;

  // What could not be used. The errors of a mesh from logs are among its runs.
  std::vector<const model::PairResult*> errors;
  std::vector<Visit> unrouted;
  std::uint64_t within_a_port = 0;

 private:
  void add_visits(const model::Mesh& mesh, std::uint32_t first_rank, double loss_share);
  void add_with_path(Visit visit);

  std::vector<topology::Hop> hops_;
};

/// Sets each sample's `cost`, `usual` and `is_slow`, and the ranks that are slow alike.
void compare_speeds(Survey& survey, const model::Thresholds& thresholds);

}  // namespace fabscope::rules
