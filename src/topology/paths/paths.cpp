#include "topology/paths/paths.h"

#include <algorithm>

#include "base/hash.h"
#include "topology/paths/placement.h"
#include "topology/routes.h"

namespace fabscope::topology {

using model::NodeIndex;
using model::PortRef;

Paths::Paths(const model::Fabric* fabric, std::span<const model::MeshRank> ranks) : fabric_(fabric) {
  place_ranks(ranks);
  if (fabric != nullptr) lay_out(*fabric);
  if (fabric == nullptr || !layout_) return;
  const bool has_tables = std::ranges::all_of(
      fabric->nodes, [](const model::Node& node) { return !node.is_switch() || !node.forwarding.empty(); });
  knowledge_ = has_tables && !fabric->routes_adaptively() ? Knowledge::routes : Knowledge::topology;
  knowledge_ == Knowledge::routes ? link_cables(*fabric) : link_groups(*layout_);
}

void Paths::place_ranks(std::span<const model::MeshRank> ranks) {
  const auto directory = fabric_ == nullptr ? std::nullopt : std::optional(Directory(*fabric_));
  std::unordered_map<std::string, std::uint32_t> by_port;
  for (const model::MeshRank& rank : ranks) {
    const auto [known, is_new] = by_port.try_emplace(rank.text(), own_links_);
    const auto port = directory ? port_of(rank, *fabric_, *directory) : std::nullopt;
    if (is_new) {
      ++own_links_;
      links_.push_back({.rank = rank_count()});
      if (port) links_.back().cables = {fabric_->first_end(*port)};
    }
    endpoints_.push_back({{port}, known->second});
    if (port || !directory || !rank.is_whole_host) continue;
    for (const auto& [name, each] : ports_of_host(rank.host, *fabric_, *directory))
      endpoints_.back().rails.emplace(name, Attachment{each});
  }
}

void Paths::lay_out(const model::Fabric& fabric) {
  std::vector<NodeIndex> leaves;
  std::unordered_map<NodeIndex, std::uint32_t> leaf_of;
  const auto attach = [&](std::uint32_t rank, Attachment& end) {
    const std::optional<NodeIndex> first_switch = end.port ? switch_at(fabric, *end.port) : std::nullopt;
    if (!first_switch) return;
    const NodeIndex node = *first_switch;
    const auto [known, is_new] = leaf_of.try_emplace(node, static_cast<std::uint32_t>(leaves.size()));
    if (is_new) leaves.push_back(node);
    leaf_ranks_.resize(leaves.size());
    leaf_ranks_[known->second].push_back(rank);
    end.leaf = known->second;
    std::vector<NodeIndex>& crossed = links_[endpoints_[rank].link].switches;
    if (std::ranges::count(crossed, node) == 0) crossed.push_back(node);
  };
  for (std::uint32_t rank = 0; rank < endpoints_.size(); ++rank) {
    attach(rank, endpoints_[rank]);
    for (auto& [name, rail] : endpoints_[rank].rails) attach(rank, rail);
  }
  const auto switches =
      static_cast<std::size_t>(std::ranges::count_if(fabric.nodes, &model::Node::is_switch));
  if (leaves.empty() || leaves.size() * switches > Layout::kMaxDistances) return;

  const Layout& layout = layout_.emplace(fabric, leaves);
  leaves_by_distance_.resize(leaves.size());
  for (std::uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
    auto& by_distance = leaves_by_distance_[leaf];
    for (std::uint32_t other = 0; other < leaves.size(); ++other) {
      const std::size_t distance = layout.distance(leaf, other);
      if (distance == Layout::kApart) continue;
      by_distance.resize(std::max(by_distance.size(), distance + 1));
      by_distance[distance].push_back(other);
    }
    std::erase_if(by_distance, [](const auto& others) { return others.empty(); });
  }
}

void Paths::link_cables(const model::Fabric& fabric) {
  exits_.resize(fabric.nodes.size());
  for (const PortRef near : fabric.cables()) {
    const PortRef far = fabric[near].peer.value_or(near);
    if (!fabric.nodes[far.node].is_switch()) continue;
    auto hop = static_cast<Hop>(2 * links_.size());
    for (const PortRef end : {near, far}) {
      exits_[end.node].resize(fabric.nodes[end.node].ports.size());
      exits_[end.node][end.number] = hop++;
    }
    links_.push_back({.cables = {near}, .switches = {near.node, far.node}});
  }
}

void Paths::link_groups(const Layout& layout) {
  for (const Layout::Bundle& bundle : layout.bundles) {
    Link& link = links_.emplace_back(Link{bundle.cables});
    for (const std::uint32_t group : bundle.groups) {
      if (layout.groups[group].size() == 1) link.switches.push_back(layout.groups[group].front());
    }
  }
}

Paths::PathSummary Paths::cross(const Attachment& sender, const Attachment& receiver,
                                std::vector<Hop>& hops) const {
  if (!layout_ || !sender.leaf || !receiver.leaf || !sender.port || !receiver.port) return {};
  if (knowledge_ == Knowledge::routes) {
    const model::Route route = trace(*fabric_, *sender.port, *receiver.port);
    const PathSummary path{route.end == model::Route::End::arrived,
                           static_cast<unsigned>(route.exits.size())};
    for (std::size_t index = 1; path.exists && index + 1 < route.exits.size(); ++index)
      hops.push_back(exits_[route.exits[index].node][route.exits[index].number]);
    return path;
  }
  const std::size_t first = hops.size();
  layout_->walk(*sender.leaf, *receiver.leaf, hops);
  for (Hop& hop : std::span(hops).subspan(first)) hop += 2 * own_links_;
  const unsigned distance = layout_->distance(*sender.leaf, *receiver.leaf);
  return {distance != Layout::kApart, distance + 2};
}

Paths::PathSummary Paths::between(std::uint32_t from, std::uint32_t to, std::vector<Hop>& hops) const {
  const Endpoint& sender = endpoints_[from];
  const Endpoint& receiver = endpoints_[to];
  hops.push_back(2 * sender.link);
  PathSummary path = cross(sender, receiver, hops);
  std::vector<Hop> of_rails;
  for (const auto& [name, rail] : sender.rails) {
    const auto far = receiver.rails.find(name);
    if (far == receiver.rails.end()) continue;
    if (const PathSummary each = cross(rail, far->second, of_rails); each.exists)
      path.length = std::max(path.length, each.length);
  }
  std::ranges::sort(of_rails);
  std::ranges::unique_copy(of_rails, std::back_inserter(hops));
  hops.push_back((2 * receiver.link) + 1);
  return path;
}

Paths::PathSummary Paths::round_trip(std::uint32_t one, std::uint32_t other, std::vector<Hop>& hops) const {
  PathSummary path = between(one, other, hops);
  path.exists = between(other, one, hops).exists && path.exists;
  return path;
}

std::uint32_t Paths::partner(std::uint32_t rank, std::uint64_t draw) const {
  const auto pick = [&](const auto& choices) -> const auto& {
    draw = mix(draw, rank);
    return choices[draw % choices.size()];
  };
  const auto& leaf = endpoints_[rank].leaf;
  if (!layout_ || !leaf) return static_cast<std::uint32_t>(mix(draw, rank) % endpoints_.size());
  return pick(leaf_ranks_[pick(pick(leaves_by_distance_[*leaf]))]);
}

}  // namespace fabscope::topology
