#include "topology/route_census.h"

#include <algorithm>
#include <map>

#include "topology/routes.h"

namespace fabscope::topology {

using model::Fabric;
using model::NodeIndex;
using model::PortRef;

/// The routes to one LID form a tree, so each switch is visited once for it, and the number of senders is
/// added up from the leaves.
class RouteCensus::Walker {
 public:
  Walker(const Fabric& fabric, RouteCensus& result)
      : fabric_(fabric),
        result_(result),
        tables_(fabric),
        visits_(fabric.nodes.size()),
        next_switch_(result.loads_.size(), kNoSwitch) {
    for (const PortRef port : fabric.ports()) {
      const auto& peer = fabric[port].peer;
      if (!peer || !fabric.nodes[peer->node].is_switch()) continue;
      if (fabric.nodes[port.node].is_switch()) next_switch_[channel(port)] = peer->node;
      if (fabric.nodes[port.node].type != model::NodeType::adapter || !fabric.routed_lid_of(port)) continue;
      subnets_[fabric[port].subnet].targets.push_back(port);
      if (visits_[peer->node].senders++ == 0) subnets_[fabric[port].subnet].leaves.push_back(peer->node);
    }
  }

  void walk() {
    for (auto& [index, subnet] : subnets_) {
      // In the order of the tables' entries, for the cache's sake.
      std::ranges::sort(subnet.targets, {}, [&](PortRef port) { return fabric_.routed_lid_of(port); });
      std::vector<Lid> shared;
      for (std::size_t at = 1; at < subnet.targets.size(); ++at) {
        if (fabric_.routed_lid_of(subnet.targets[at]) == fabric_.routed_lid_of(subnet.targets[at - 1]))
          shared.push_back(fabric_.routed_lid_of(subnet.targets[at]));
      }
      std::uint32_t next_free = 0;
      for (const PortRef target : subnet.targets) {
        const std::uint32_t first = fabric_.routed_lid_of(target).value;
        // A LID that two ports claim is another fault, and no table can be right about it.
        if (first < next_free || std::ranges::binary_search(shared, Lid{first})) continue;
        next_free = first + (1U << fabric_[target].lmc);
        for (std::uint32_t lid = first; lid < next_free; ++lid) walk_to(target, {lid}, subnet.leaves);
      }
    }
    for (const auto& [place, found] : breaks_) result_.breaks.push_back(found);
  }

 private:
  using End = model::Route::End;
  static constexpr NodeIndex kNoSwitch = UINT32_MAX;

  struct Visit {
    std::uint32_t senders = 0;
    std::uint32_t round = 0;
    std::uint32_t routes = 0;
    NodeIndex start = 0;
    NodeIndex next = kNoSwitch;  ///< none where the route ends, with `end`
    std::uint8_t exit = 0;       ///< zero if the table has none
    End end = End::arrived;
  };

  struct Ends {
    std::vector<PortRef> targets;
    std::vector<NodeIndex> leaves;
  };

  [[nodiscard]] std::size_t channel(PortRef port) const {
    return result_.first_channel_[port.node] + port.number;
  }

  /// Appends to `order_` the switches that are new on the way from `start`, the last one first.
  void descend(NodeIndex start, PortRef target, Lid lid) {
    const std::size_t first = order_.size();
    for (NodeIndex at = start; at != kNoSwitch && visits_[at].round != round_; at = visits_[at].next) {
      const model::Node& node = fabric_.nodes[at];
      Visit& visit = visits_[at];
      const std::span<const PortRef> exits = tables_.next_hops(at, {target, lid});
      const PortRef exit = exits.empty() ? PortRef{at, 0} : exits.front();
      visit = {visit.senders, round_,    visit.senders,
               start,         kNoSwitch, static_cast<std::uint8_t>(exit.number)};
      order_.push_back(at);
      if (exit.number <= node.port_count()) visit.next = next_switch_[channel(exit)];
      if (visit.next == kNoSwitch) {
        visit.end = exits.empty() ? end_without_entry(node, lid)
                                  : end_after(fabric_, exit, target).value_or(End::wrong_node);
      } else if (visits_[visit.next].round == round_ && visits_[visit.next].start == start) {
        visit.next = kNoSwitch;
        visit.end = End::loop;
      }
    }
    std::reverse(order_.begin() + static_cast<std::ptrdiff_t>(first), order_.end());
  }

  void walk_to(PortRef target, Lid lid, const std::vector<NodeIndex>& leaves) {
    ++round_;
    order_.clear();
    for (const NodeIndex leaf : leaves) descend(leaf, target, lid);
    --visits_[fabric_[target].peer.value_or(target).node].routes;

    std::vector<Break> found;
    std::uint64_t arrived = 0;
    std::ranges::reverse(order_);
    for (const NodeIndex at : order_) {
      const Visit& visit = visits_[at];
      if (visit.routes == 0) continue;
      const PortRef exit{at, visit.exit};
      if (visit.next != kNoSwitch || visit.end == End::arrived) {
        Load& load = result_.loads_[channel(exit)];
        load.routes += visit.routes;
        ++load.destinations;
        if (visit.next != kNoSwitch) {
          if (visits_[visit.next].exit != 0) load.feeds.set(visits_[visit.next].exit);
          visits_[visit.next].routes += visit.routes;
          continue;
        }
      }
      result_.routes += visit.routes;
      if (visit.end == End::arrived) {
        arrived += visit.routes;
      } else if (visit.end == End::no_table || visit.end == End::unexplored) {
        result_.unknown_routes += visit.routes;
      } else {
        found.push_back({visit.end, fabric_.has(exit) ? exit : PortRef{at, 0}, visit.routes, 1, target, lid});
      }
    }
    note(found, arrived > 0);
  }

  void note(const std::vector<Break>& found, bool any_arrived) {
    if (!any_arrived && found.size() > 1 &&
        std::ranges::count(found, End::no_entry, &Break::end) == std::ssize(found)) {
      if (result_.unrouted.empty() || result_.unrouted.back() != found.front().to)
        result_.unrouted.push_back(found.front().to);
      return;
    }
    for (const Break& one : found) {
      const auto [known, is_new] = breaks_.try_emplace({one.at, one.end}, one);
      if (is_new) continue;
      known->second.routes += one.routes;
      ++known->second.destinations;
    }
  }

  const Fabric& fabric_;
  RouteCensus& result_;
  ForwardingTables tables_;
  std::vector<Visit> visits_;           ///< by node
  std::vector<NodeIndex> next_switch_;  ///< by channel
  std::map<unsigned, Ends> subnets_;
  std::vector<NodeIndex> order_;  ///< each switch after the one that it sends to
  std::uint32_t round_ = 0;
  std::map<std::pair<PortRef, End>, Break> breaks_;
};

RouteCensus::RouteCensus(const Fabric& fabric) {
  std::size_t channels = 0;
  for (const model::Node& node : fabric.nodes) {
    first_channel_.push_back(channels);
    if (node.is_switch()) channels += node.ports.size();
  }
  loads_.resize(channels);
  if (fabric.has_routes()) Walker(fabric, *this).walk();
}

}  // namespace fabscope::topology
