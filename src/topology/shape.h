// Where each node stands in the fabric.
#pragma once

#include <functional>
#include <span>

#include "model/fabric.h"

namespace fabscope::topology {

inline constexpr unsigned kUnreached = UINT32_MAX;

/// Some of the starts, which are all `distance` cables from a switch.
struct Reached {
  model::NodeIndex node = 0;
  unsigned distance = 0;
  /// Bit n stands for `starts[first_start + n]`.
  std::size_t first_start = 0;
  std::uint64_t starts = 0;
};

/// The cables between switches, packed for searching.
class SwitchGraph {
 public:
  struct Edge {
    unsigned port = 0;
    model::NodeIndex neighbour = 0;
  };

  explicit SwitchGraph(const model::Fabric& fabric);

  /// Empty for a node that is no switch.
  [[nodiscard]] std::span<const Edge> edges(model::NodeIndex node) const {
    return std::span(edges_).subspan(first_edge_[node], first_edge_[node + 1] - first_edge_[node]);
  }
  /// For each switch, the fewest cables to any of the switches `starts`. `kUnreached` for other nodes.
  [[nodiscard]] std::vector<unsigned> distances(std::span<const model::NodeIndex> starts) const;
  /// Up to 64 breadth-first searches that advance together, one in each bit of `Reached::starts`. `front` has
  /// the switches at which they begin.
  void search(std::vector<Reached> front, const std::function<void(const Reached&)>& take) const;

 private:
  std::vector<std::size_t> first_edge_;  ///< by node, and then the end
  std::vector<Edge> edges_;
};

/// Tells each switch's distance from each of `starts` that can reach it, which are different switches.
void measure_from_each(const model::Fabric& fabric, std::span<const model::NodeIndex> starts,
                       const std::function<void(const Reached&)>& take);

/// For each node: 0 for an adapter, 1 for a switch with one, 2 for a switch above those, and so on. A switch
/// with only a stray adapter or two, such as a manager's on a spine, keeps the tier of its peers.
std::vector<unsigned> tiers(const model::Fabric& fabric);

}  // namespace fabscope::topology
