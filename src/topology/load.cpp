#include "topology/load.h"

#include "base/text/units.h"
#include "model/naming.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::Node;
using model::NodeIndex;
using model::PortRef;
using Problems = std::vector<model::Problem>;

void take_earlier_counters(Fabric& later, const Fabric& earlier) {
  for (const PortRef port : later.ports()) {
    const auto node = earlier.find(later.nodes[port.node].guid);
    if (node && !earlier.latest.at({*node, port.number}).empty())
      later.earlier.add(port) = earlier.latest.at({*node, port.number});
  }
}

/// With their ports and counters. Gives the place in `whole` of each node of `part`.
std::vector<NodeIndex> append_nodes(Fabric& whole, const Fabric& part) {
  const auto first_subnet = static_cast<std::uint16_t>(whole.subnets.size());
  std::vector<NodeIndex> moved;
  for (const Node& node : part.nodes) {
    const auto known = whole.find(node.guid);
    moved.push_back(known ? *known : whole.add(node));
  }
  const auto now = [&](PortRef port) { return PortRef{moved[port.node], port.number}; };
  for (NodeIndex index = 0; index < part.nodes.size(); ++index) {
    Node& node = whole.nodes[moved[index]];
    node.ports.resize(std::max(node.ports.size(), part.nodes[index].ports.size()));
    for (PortRef at{index, 0}; part.has(at); ++at.number) {
      model::Port port = part[at];
      if (!node.is_switch() && !port.has_link() && !port.lid) continue;
      if (!port.peer && whole[now(at)].peer) continue;
      port.subnet = static_cast<std::uint16_t>(port.subnet + first_subnet);
      if (port.peer) port.peer = now(*port.peer);
      whole[now(at)] = std::move(port);
      if (!part.earlier.at(at).empty()) whole.earlier.add(now(at)) = part.earlier.at(at);
      if (!part.latest.at(at).empty()) whole.latest.add(now(at)) = part.latest.at(at);
    }
  }
  return moved;
}

void append(Fabric& whole, Fabric part) {
  const std::vector<NodeIndex> moved = append_nodes(whole, part);
  const auto now = [&](PortRef port) { return PortRef{moved[port.node], port.number}; };
  for (model::Subnet& subnet : part.subnets) {
    if (subnet.origin) subnet.origin = now(*subnet.origin);
    for (std::size_t index = 0; subnet.managers && index < subnet.managers->size(); ++index)
      (*subnet.managers)[index].port = now((*subnet.managers)[index].port);
    whole.subnets.push_back(std::move(subnet));
  }
  for (const model::UnansweredQuery& silence : part.unanswered)
    whole.unanswered.push_back({now(silence.port), silence.subject, silence.reason});
  for (const model::DuplicateGuid& duplicate : part.duplicate_guids)
    whole.duplicate_guids.push_back({now(duplicate.claimed), now(duplicate.seen_from)});
  for (auto& [port, health] : part.health) whole.health[now(port)] = std::move(health);
  for (const model::Quarantine& held : part.quarantined)
    whole.quarantined.push_back({now(held.behind), held.guid, held.description, held.reasons});
}

void set_aside(Fabric view, Fabric& later, Problems& problems, std::vector<Fabric>* earlier) {
  const std::string& source = view.subnets.front().source;
  const std::string& other = later.subnets.front().source;
  if (earlier == nullptr)
    return problems.push_back(
        {source, fmt::format("describes the same subnet as {}; give only one of them", other)});
  if (source != other) problems.push_back({source, "is taken as an earlier view of " + other, false});
  take_earlier_counters(later, view);
  earlier->push_back(std::move(view));
}

/// The latest views, of which no two overlap. One may replace several, as when a split fabric has healed.
std::vector<Fabric> distinct_subnets(std::vector<Fabric> views, Problems& problems,
                                     std::vector<Fabric>* earlier) {
  std::vector<Fabric> kept;
  for (Fabric& view : views) {
    std::vector<std::size_t> same;
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (overlap(kept[index], view)) same.push_back(index);
    }
    const auto later = std::ranges::find_if(same, [&](std::size_t index) {
      return kept[index].subnets.front().seen_at > view.subnets.front().seen_at;
    });
    if (same.empty()) {
      kept.push_back(std::move(view));
    } else if (later != same.end()) {
      set_aside(std::move(view), kept[*later], problems, earlier);
    } else {
      for (const std::size_t index : same) set_aside(std::move(kept[index]), view, problems, earlier);
      kept[same.front()] = std::move(view);
      for (; same.size() > 1; same.pop_back())
        kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(same.back()));
    }
  }
  return kept;
}

void attach_tables(Fabric& fabric, std::vector<ForwardingTable> tables, Problems& problems) {
  std::vector<const ForwardingTable*> strays;
  for (ForwardingTable& table : tables) {
    const auto node = fabric.find(table.guid);
    if (node && fabric.nodes[*node].is_switch()) {
      fabric.nodes[*node].forwarding = std::move(table.ports);
      fabric.nodes[*node].forwarding_is_partial = table.is_partial;
    } else {
      strays.push_back(&table);
    }
  }
  if (strays.empty()) return;
  problems.push_back({strays.front()->source,
                      fmt::format("the topology has no switch {}{}", strays.front()->guid.text(),
                                  strays.size() > 1 ? fmt::format(", nor those of {}",
                                                                  counted(strays.size() - 1, "more table"))
                                                    : ""),
                      strays.size() == tables.size()});
}

void apply_names(Fabric& fabric, const std::vector<std::pair<Guid, std::string>>& names) {
  // `ibnetdiscover --ports` and ibstat show a port's GUID, so a map may have that in place of the node's.
  std::unordered_map<Guid, NodeIndex> by_port;
  for (const PortRef port : names.empty() ? std::vector<PortRef>() : fabric.ports()) {
    if (fabric[port].guid && !fabric.find(fabric[port].guid)) by_port.emplace(fabric[port].guid, port.node);
  }
  for (const auto& [guid, name] : names) {
    if (const auto node = by_port.find(guid); node != by_port.end())
      fabric.nodes[node->second].mapped_name = name;
  }
  for (const auto& [guid, name] : names) {
    if (const auto node = fabric.find(guid)) fabric.nodes[*node].mapped_name = name;
  }
  name_nodes(fabric);
}

}  // namespace

bool overlap(const Fabric& one, const Fabric& other) {
  return std::ranges::any_of(other.nodes, [&](const Node& node) {
    const auto same = one.find(node.guid);
    for (unsigned number = 1; same && number <= node.port_count(); ++number) {
      if (node.ports[number].peer && one.has({*same, number}) && one[{*same, number}].peer) return true;
    }
    return same && (node.is_switch() || one.nodes[*same].is_switch());
  });
}

std::optional<Fabric> join(Contents contents, Problems& problems, std::vector<Fabric>* earlier) {
  constexpr std::size_t kMaxSubnets = 255;
  if (!contents.plan.empty() && contents.fabrics.empty()) {
    contents.fabrics.push_back(topology_from(contents.plan, contents.known_hosts, problems));
  } else if (!contents.plan.empty()) {
    problems.push_back({contents.plan.front().source, "is a cabling plan; give it with --baseline"});
  }
  if (contents.fabrics.empty()) {
    if (!contents.tables.empty())
      problems.push_back({contents.tables.front().source,
                          "forwarding tables need a topology; give ibnetdiscover's output too"});
    return std::nullopt;
  }
  std::vector<Fabric> parts = distinct_subnets(std::move(contents.fabrics), problems, earlier);
  Fabric fabric = std::move(parts.front());
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (fabric.subnets.size() + parts[index].subnets.size() > kMaxSubnets) {
      problems.push_back({parts[index].subnets.front().source, "more than 255 subnets"});
      break;
    }
    append(fabric, std::move(parts[index]));
  }
  attach_tables(fabric, std::move(contents.tables), problems);
  apply_names(fabric, contents.names);
  return fabric;
}

std::optional<Fabric> join_baseline(Contents contents, const Fabric& fabric, Problems& problems) {
  std::erase_if(contents.fabrics, [&](const Fabric& given) {
    const bool lacks_numbers = std::ranges::any_of(
        given.ports(), [&](model::PortRef port) { return given[port].label == model::kUnnumbered; });
    if (lacks_numbers)
      problems.push_back({given.subnets.front().source, "has no port numbers, so it cannot be a baseline"});
    return lacks_numbers;
  });
  if (!contents.plan.empty())
    contents.fabrics.push_back(baseline_from(std::exchange(contents.plan, {}), fabric, problems));
  for (const Node& node : fabric.nodes) {
    if (!node.mapped_name.empty()) contents.names.emplace_back(node.guid, node.mapped_name);
  }
  return join(std::move(contents), problems);
}

}  // namespace fabscope::topology
