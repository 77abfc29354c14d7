// The shortest paths between leaf switches.
#pragma once

#include <span>

#include "model/fabric.h"

namespace fabscope::topology {

/// The paths of `ShortestPaths`, for a mesh that needs those of millions of pairs.
/// Switches that are equally far from every leaf, such as the spines of one pod, lie on the shortest paths of
/// the same pairs, and so form one group. A fat tree shrinks to a plain tree of groups, in which a path is a
/// few steps however many ways it could take.
class Layout {
 public:
  /// A byte is kept for each leaf and switch.
  static constexpr std::size_t kMaxDistances = 200'000'000;
  static constexpr unsigned kApart = 255;

  /// All the cables between two groups.
  struct Bundle {
    std::array<std::uint32_t, 2> groups{};
    std::vector<model::PortRef> cables;
  };

  /// From here on, a leaf is its index in `leaves`.
  Layout(const model::Fabric& fabric, std::span<const model::NodeIndex> leaves);

  /// In cables, or `kApart`.
  [[nodiscard]] unsigned distance(std::uint32_t from, std::uint32_t to) const {
    return group_distance(leaf_groups_[from], to);
  }
  /// Appends twice the index of each bundle on a shortest path, plus 1 if it is crossed from its second
  /// group.
  void walk(std::uint32_t from, std::uint32_t to, std::vector<std::uint32_t>& steps) const;

  std::vector<Bundle> bundles;
  /// The switches of each.
  std::vector<std::vector<model::NodeIndex>> groups;

 private:
  [[nodiscard]] unsigned group_distance(std::uint32_t group, std::uint32_t leaf) const {
    return static_cast<unsigned char>(distances_[group][leaf]);
  }
  [[nodiscard]] std::uint32_t end_of(std::uint32_t step) const {
    return bundles[step / 2].groups.at(1 - (step % 2));
  }

  std::vector<std::string> distances_;  ///< by group, a byte for each leaf
  std::vector<std::uint32_t> leaf_groups_;
  std::vector<std::vector<std::uint32_t>> exits_;  ///< steps, by group
};

}  // namespace fabscope::topology
