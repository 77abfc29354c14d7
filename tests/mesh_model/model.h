// A flow-level model of a fabric, which answers a mesh's steps in place of a job.
#pragma once

#include <random>

#include "mesh/conductor.h"

namespace fabscope::model {

/// Of what leaves by one port.
struct Damage {
  double speed = 1;
  double loss = 0;
  bool drops_large = false;
};

class FlowModel {
 public:
  // The noise, as standard deviations and chances.
  static constexpr double kResultNoise = 0.03;
  static constexpr double kHostNoise = 0.02;
  /// Such a result is 1.3 to 3 times slower.
  static constexpr double kHiccups = 0.005;
  static constexpr double kBackgroundLoss = 1e-6;

  /// With forwarding tables, packets follow them. Without, each test takes one shortest path at random, as a
  /// hash of its ports would. Borrows the fabric.
  FlowModel(const model::Fabric& fabric, std::uint64_t seed);

  /// One for each cabled port of an adapter that has a host's name.
  [[nodiscard]] std::vector<model::MeshRank> ranks() const;
  [[nodiscard]] const std::vector<model::PortRef>& ports() const { return ports_; }

  void run(const mesh::Step& step, model::Mesh& mesh);

  std::map<model::PortRef, Damage> damage;

 private:
  using Path = std::vector<model::PortRef>;
  using Flows = std::map<model::PortRef, unsigned>;

  struct Passage {
    double bytes_per_second = 0;
    double loss = 0;
    std::size_t cables = 0;
  };

  // The model does its own routing, so that it cannot share a mistake with the product.
  [[nodiscard]] Path follow_tables(model::PortRef from, model::PortRef to) const;
  const std::vector<unsigned>& distances_to(model::NodeIndex leaf);
  Path path(std::uint32_t from, std::uint32_t to);
  [[nodiscard]] Passage passage(const Path& path, std::uint64_t message_bytes, const Flows& flows) const;
  void count_datagrams(model::PairResult& result, std::uint64_t round_trips, double loss_there,
                       double loss_back);
  double noise(const model::PairResult& result);
  void measure(model::PairResult& result, const model::MeshProbe& probe, const Passage& there,
               const Passage& back);

  const model::Fabric& fabric_;
  bool has_tables_;
  std::mt19937_64 random_;
  std::vector<model::PortRef> ports_;
  std::vector<double> host_factors_;
  std::vector<std::vector<model::NodeIndex>> neighbours_;                  ///< by node and port
  std::unordered_map<model::NodeIndex, std::vector<unsigned>> distances_;  ///< by leaf
  Duration clock_{};
};

}  // namespace fabscope::model
