#include "page/topology_diagram.h"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "base/text/units.h"
#include "topology/shape.h"

namespace fabscope::page {
namespace {

using model::Fabric;
using Shape = TopologyDiagram::Node::Shape;

class DiagramBuilder {
 public:
  DiagramBuilder(const Fabric& fabric, const Fabric* baseline) : fabric_(fabric), baseline_(baseline) {
    const std::vector<unsigned> tiers = topology::tiers(fabric);
    for (std::size_t index = 0; index < fabric.nodes.size(); ++index) {
      const model::Node& node = fabric.nodes[index];
      places_.emplace_back();
      if (node.type == model::NodeType::aggregation) continue;
      places_.back() = by_name_[node.name] = diagram_.nodes.size();
      if (node.host) by_host_.emplace(*node.host, diagram_.nodes.size());
      diagram_.nodes.push_back(
          {node.name, node.name, tiers[index], node.is_switch() ? Shape::switch_node : Shape::adapter});
    }
    for (auto entry = by_host_.begin(); entry != by_host_.end();) {
      const auto others = by_host_.upper_bound(entry->first);
      if (std::next(entry) == others) diagram_.nodes[entry->second].label = entry->first;
      entry = others;
    }
    if (baseline != nullptr) baseline_tiers_ = topology::tiers(*baseline);
  }

  void mark(const model::Finding& finding, std::size_t index) {
    constexpr std::size_t kMaxMarked = 256;
    const auto first_of = [&](const auto& items) {
      return std::span(items).first(std::min(items.size(), kMaxMarked));
    };
    for (const model::Cable& cable : first_of(finding.cables)) mark_cable(cable, index);
    for (const model::NamedPort& port : first_of(finding.ports)) {
      if (finding.cables.empty() || port.number == 0U) mark_node(node_for(port), index);
    }
    if (!finding.cables.empty() || !finding.ports.empty()) return;
    for (const std::string& host : first_of(finding.hosts)) {
      for (auto [entry, end] = by_host_.equal_range(host); entry != end; ++entry)
        mark_node(entry->second, index);
    }
  }

  TopologyDiagram finish() && {
    std::map<std::array<std::size_t, 2>, std::size_t> cables;
    for (const model::PortRef port : fabric_.cables()) {
      const auto one = places_[port.node];
      const auto other = places_[fabric_[port].peer.value_or(port).node];
      if (one && other && !blamed_.contains(port)) ++cables[{std::min(*one, *other), std::max(*one, *other)}];
    }
    for (const auto& [ends, count] : cables) diagram_.links.push_back({ends, count});
    return std::move(diagram_);
  }

 private:
  [[nodiscard]] std::optional<model::PortRef> port_of(const model::NamedPort& port) const {
    const auto node = port.guid ? fabric_.find(port.guid) : std::nullopt;
    if (!node || !port.number || !fabric_.has({*node, *port.number})) return std::nullopt;
    return model::PortRef{*node, *port.number};
  }

  /// Adds the node if the fabric lacks it. Nothing for an end that nothing is known of.
  std::optional<std::size_t> node_for(const model::NamedPort& port) {
    if (const auto node = port.guid ? fabric_.find(port.guid) : std::nullopt) return places_[*node];
    if (port.name.empty()) return std::nullopt;
    const auto [entry, is_new] = by_name_.try_emplace(port.name, diagram_.nodes.size());
    if (!is_new) return entry->second;
    TopologyDiagram::Node node{.name = port.name, .label = port.host.value_or(port.name), .is_absent = true};
    for (std::size_t index = 0; baseline_ != nullptr && index < baseline_->nodes.size(); ++index) {
      if (baseline_->nodes[index].name != port.name || !baseline_->nodes[index].is_switch()) continue;
      node.shape = Shape::switch_node;
      node.tier = baseline_tiers_[index];
    }
    diagram_.nodes.push_back(std::move(node));
    return entry->second;
  }

  void mark_node(std::optional<std::size_t> node, std::size_t finding) {
    if (node && std::ranges::count(diagram_.nodes[*node].findings, finding) == 0)
      diagram_.nodes[*node].findings.push_back(finding);
  }

  void mark_cable(const model::Cable& cable, std::size_t finding) {
    const auto one = node_for(cable.ends[0]);
    const auto other = node_for(cable.ends[1]);
    if (!one || !other || one == other) return mark_node(one ? one : other, finding);
    const auto port = port_of(cable.ends[0]);
    const auto far = port_of(cable.ends[1]);
    const bool is_there = port && far && fabric_[*port].peer == far;
    if (is_there) blamed_.insert(fabric_.first_end(*port));
    // A plan without GUIDs cannot say which port is which.
    const bool is_absent =
        (!is_there && (port || far)) || diagram_.nodes[*one].is_absent || diagram_.nodes[*other].is_absent;
    diagram_.links.push_back(
        {{*one, *other}, 1, finding, is_absent, cable.text(), {cable.ends[0].number, cable.ends[1].number}});
  }

  const Fabric& fabric_;
  const Fabric* baseline_;
  std::vector<unsigned> baseline_tiers_;
  TopologyDiagram diagram_;
  std::vector<std::optional<std::size_t>> places_;  ///< in the diagram, by the fabric's index
  std::map<std::string, std::size_t> by_name_;
  std::multimap<std::string, std::size_t> by_host_;
  std::set<model::PortRef> blamed_;
};

/// "leaf9" before "leaf10".
bool named_before(const TopologyDiagram::Node& one, const TopologyDiagram::Node& other) {
  if ((one.shape == Shape::others) != (other.shape == Shape::others)) return other.shape == Shape::others;
  return strverscmp(one.name.c_str(), other.name.c_str()) < 0;
}

class Neighbourhood {
 public:
  explicit Neighbourhood(const TopologyDiagram& whole) : whole_(whole) {}

  TopologyDiagram of(std::size_t finding) && {
    constexpr std::size_t kMaxCentres = 6;
    for (std::size_t node = 0; node < whole_.nodes.size() && places_.size() < kMaxCentres; ++node) {
      if (std::ranges::count(whole_.nodes[node].findings, finding) > 0) take(node);
    }
    for (const TopologyDiagram::Link& link : whole_.links) {
      if (link.finding != finding || places_.size() >= kMaxCentres) continue;
      for (const std::size_t end : link.ends) take(end);
    }
    // An adapter alone would say nothing of where it is.
    for (const auto& [centre, neighbours] : neighbours_by_tier()) {
      if (whole_.nodes[centre.first].shape == Shape::adapter) take(neighbours.begin()->first);
    }
    const auto surroundings = neighbours_by_tier();
    const std::set<std::size_t> centres = taken();
    std::map<unsigned, std::size_t> groups;
    for (const auto& [centre, neighbours] : surroundings) ++groups[centre.second];
    for (const auto& [centre, neighbours] : surroundings)
      sample(centre.first, centre.second, neighbours, groups[centre.second]);
    copy_links(centres);
    return std::move(part_);
  }

 private:
  using Cables = std::map<std::size_t, std::size_t>;  ///< by the node that they lead to

  std::size_t take(std::size_t node) {
    const auto [entry, is_new] = places_.try_emplace(node, part_.nodes.size());
    if (is_new) part_.nodes.push_back(whole_.nodes[node]);
    return entry->second;
  }

  [[nodiscard]] std::set<std::size_t> taken() const {
    std::set<std::size_t> nodes;
    for (const auto& [node, place] : places_) nodes.insert(node);
    return nodes;
  }

  /// Those not yet taken, by the node that has been and by their own tier.
  [[nodiscard]] std::map<std::pair<std::size_t, unsigned>, Cables> neighbours_by_tier() const {
    std::map<std::pair<std::size_t, unsigned>, Cables> found;
    for (const TopologyDiagram::Link& link : whole_.links) {
      for (const auto& [near, far] : {link.ends, std::array{link.ends[1], link.ends[0]}}) {
        if (places_.contains(near) && !places_.contains(far))
          found[{near, whole_.nodes[far].tier}][far] += link.cables;
      }
    }
    return found;
  }

  /// A few by name, and one box for the others. `groups` of them share the tier.
  void sample(std::size_t centre, unsigned tier, const Cables& neighbours, std::size_t groups) {
    constexpr std::size_t kRoom = 4;
    const std::size_t room = std::max<std::size_t>(kRoom / groups, 1);
    const std::size_t named = neighbours.size() <= room ? neighbours.size() : room - 1;
    TopologyDiagram::Link rest{{take(centre), 0}, 0};
    for (std::size_t seen = 0; const auto& [node, cables] : neighbours) {
      if (seen++ < named) {
        take(node);
      } else {
        rest.cables += cables;
      }
    }
    if (rest.cables == 0) return;
    rest.ends[1] = part_.nodes.size();
    const std::string others = grouped(neighbours.size() - named) + " more";
    part_.nodes.push_back({others, others, tier, Shape::others});
    part_.links.push_back(rest);
  }

  void copy_links(const std::set<std::size_t>& centres) {
    for (const TopologyDiagram::Link& link : whole_.links) {
      const auto [one, other] = link.ends;
      if (!places_.contains(one) || !places_.contains(other) ||
          (!centres.contains(one) && !centres.contains(other)))
        continue;
      part_.links.push_back(link);
      part_.links.back().ends = {take(one), take(other)};
    }
  }

  const TopologyDiagram& whole_;
  TopologyDiagram part_;
  std::map<std::size_t, std::size_t> places_;  ///< in the part, by the index in the whole
};

}  // namespace

TopologyDiagram diagram_of(const Fabric& fabric, const Fabric* baseline,
                           std::span<const model::Finding> findings) {
  DiagramBuilder sketcher(fabric, baseline);
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (findings[index].severity != model::Severity::info) sketcher.mark(findings[index], index);
  }
  return std::move(sketcher).finish();
}

TopologyDiagram TopologyDiagram::around(std::size_t finding) const {
  return Neighbourhood(*this).of(finding);
}

std::vector<std::vector<std::size_t>> TopologyDiagram::rows() const {
  std::vector<std::vector<std::size_t>> rows;
  std::vector<std::vector<std::size_t>> neighbours(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    rows.resize(std::max<std::size_t>(rows.size(), nodes[node].tier + 1));
    rows[nodes[node].tier].push_back(node);
  }
  for (const Link& link : links) {
    neighbours[link.ends[0]].push_back(link.ends[1]);
    neighbours[link.ends[1]].push_back(link.ends[0]);
  }
  // The leaves go by name, and every other node near the middle of its neighbours on their side.
  std::vector<double> place(nodes.size());
  const auto arrange = [&](std::size_t tier, std::optional<unsigned> guide) {
    std::vector<std::size_t>& row = rows[tier];
    for (const std::size_t node : row) {
      std::erase_if(neighbours[node], [&](std::size_t other) { return nodes[other].tier != guide; });
      double sum = 0;
      for (const std::size_t other : neighbours[node]) sum += place[other];
      place[node] = sum / static_cast<double>(std::max<std::size_t>(neighbours[node].size(), 1));
      // A spine that has lost a cable keeps its place among the other spines.
      if (guide && tier > 1 && 2 * neighbours[node].size() > rows[*guide].size() + 1)
        place[node] = static_cast<double>(rows[*guide].size() - 1) / 2;
    }
    std::ranges::sort(row, [&](std::size_t one, std::size_t other) {
      return place[one] != place[other] ? place[one] < place[other] : named_before(nodes[one], nodes[other]);
    });
    for (std::size_t index = 0; index < row.size(); ++index) place[row[index]] = static_cast<double>(index);
  };
  for (unsigned tier = 1; tier < rows.size(); ++tier)
    arrange(tier, tier == 1 ? std::nullopt : std::optional(tier - 1));
  if (!rows.empty()) arrange(0, 1);
  return rows;
}

}  // namespace fabscope::page
