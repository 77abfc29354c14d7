// A fabric reduced to what a drawing needs: nodes in tiers, links, and the findings that they are in.
#pragma once

#include "model/finding.h"

namespace fabscope::page {

struct TopologyDiagram {
  struct Node {
    enum class Shape : std::uint8_t { adapter, switch_node, others };

    std::string name;
    /// Shorter, where that is enough to tell it from the others.
    std::string label;
    unsigned tier = 0;
    Shape shape = Shape::adapter;
    /// A finding names it, and the fabric lacks it.
    bool is_absent = false;
    /// Those that blame the node itself, by their indexes in the verdict.
    std::vector<std::size_t> findings;
  };

  /// All the sound cables between two nodes, or one cable of a finding.
  struct Link {
    std::array<std::size_t, 2> ends{};
    std::size_t cables = 1;
    std::optional<std::size_t> finding;
    bool is_absent = false;
    std::string name;
    std::array<std::optional<unsigned>, 2> ports;
  };

  /// The nodes of each tier from 0 up, in an order that keeps neighbours near each other.
  [[nodiscard]] std::vector<std::vector<std::size_t>> rows() const;
  /// A finding's first few cables and nodes, and some of their neighbours. Empty if it has none here.
  [[nodiscard]] TopologyDiagram around(std::size_t finding) const;

  std::vector<Node> nodes;
  std::vector<Link> links;
};

/// Notes are not marked. `baseline` may be null.
TopologyDiagram diagram_of(const model::Fabric& fabric, const model::Fabric* baseline,
                           std::span<const model::Finding> findings);

}  // namespace fabscope::page
