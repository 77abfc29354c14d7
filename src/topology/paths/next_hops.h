// The path service: by which ports a switch may send a packet on.
#pragma once

#include <span>

#include "topology/shape.h"

namespace fabscope::topology {

struct Destination {
  /// An adapter's port, or a switch's port 0.
  model::PortRef port;
  /// One of that port's LIDs. Only forwarding tables need it.
  Lid lid;
};

/// One way of routing. Implementations borrow the fabric, and each object is for one thread.
class NextHops {
 public:
  NextHops() = default;
  NextHops(const NextHops&) = delete;
  NextHops(NextHops&&) = delete;
  NextHops& operator=(const NextHops&) = delete;
  NextHops& operator=(NextHops&&) = delete;
  virtual ~NextHops() = default;

  /// The ports of the switch `at` by which a packet for `to` may leave, valid until the next call. Empty if
  /// no way is known. A wrong table may name a port that has no cable, or that the switch lacks.
  virtual std::span<const model::PortRef> next_hops(model::NodeIndex at, const Destination& to) = 0;
};

/// The linear tables of InfiniBand and Omni-Path, which have one exit for each LID.
class ForwardingTables final : public NextHops {
 public:
  explicit ForwardingTables(const model::Fabric& fabric) : fabric_(fabric) {}

  std::span<const model::PortRef> next_hops(model::NodeIndex at, const Destination& to) override {
    exit_ = {at, fabric_.nodes[at].route_to(to.lid)};
    return {&exit_, exit_.number == model::Node::kNoRoute ? 0U : 1U};
  }

 private:
  const model::Fabric& fabric_;
  model::PortRef exit_;
};

/// Every exit that lies on a shortest path, as adaptive routing and ECMP may take any of them. Asking for a
/// destination on another switch than the last costs one search of the fabric.
class ShortestPaths final : public NextHops {
 public:
  explicit ShortestPaths(const model::Fabric& fabric) : fabric_(fabric), graph_(fabric) {}

  std::span<const model::PortRef> next_hops(model::NodeIndex at, const Destination& to) override;

 private:
  const model::Fabric& fabric_;
  SwitchGraph graph_;
  std::optional<model::NodeIndex> last_switch_;
  std::vector<unsigned> distances_;  ///< by node, to `last_switch_`
  std::vector<model::PortRef> exits_;
};

/// The switch that `port` belongs to or is cabled to.
std::optional<model::NodeIndex> switch_at(const model::Fabric& fabric, model::PortRef port);

/// Follows all the paths to one destination at once, visiting each switch on them once.
class PathWalker {
 public:
  explicit PathWalker(const model::Fabric& fabric) : fabric_(fabric), last_walk_(fabric.nodes.size()) {}

  /// Calls `leave` once with each port by which a packet from the switches `starts` may leave a switch,
  /// nearest first. False if some path stops at a switch that has no way on.
  bool walk(NextHops& routing, std::span<const model::NodeIndex> starts, const Destination& to,
            const auto& leave) {
    ++walks_;
    queue_.clear();
    for (const model::NodeIndex start : starts) enqueue(start, to);
    bool is_whole = true;
    // NOLINTNEXTLINE(modernize-loop-convert): the queue grows meanwhile
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const std::span<const model::PortRef> exits = routing.next_hops(queue_[next], to);
      is_whole = is_whole && !exits.empty();
      for (const model::PortRef exit : exits) {
        if (fabric_.has(exit)) leave(exit);
        const auto arrival = fabric_.has(exit) ? fabric_[exit].peer : std::nullopt;
        is_whole = is_whole && arrival;
        if (arrival) enqueue(arrival->node, to);
      }
    }
    return is_whole;
  }

 private:
  void enqueue(model::NodeIndex node, const Destination& to) {
    if (last_walk_[node] == walks_ || node == to.port.node || !fabric_.nodes[node].is_switch()) return;
    last_walk_[node] = walks_;
    queue_.push_back(node);
  }

  const model::Fabric& fabric_;
  std::vector<std::uint32_t> last_walk_;  ///< by node
  std::uint32_t walks_ = 0;
  std::vector<model::NodeIndex> queue_;
};

}  // namespace fabscope::topology
