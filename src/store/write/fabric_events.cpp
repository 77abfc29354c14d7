#include "store/write/fabric_events.h"

#include <fmt/format.h>

#include <set>

#include "base/text/units.h"
#include "model/naming.h"
#include "store/format/port_index.h"

namespace fabscope::store {
namespace {

using model::Event;
using model::PortId;
using model::PortRef;
namespace change = model::change;

/// Of several ports with one key, only the first can be known again. Nothing is said of the cables of the
/// others.
bool is_known_by_key(const model::Fabric& fabric, const PortIndex& index, PortRef port) {
  return std::ranges::all_of(std::array{port, fabric[port].peer.value_or(port)},
                             [&](PortRef end) { return index.port(id_of(fabric, end)) == end; });
}

/// `port` of `fabric` as a port of the fabric of `other`, if it has the same cable there.
std::optional<PortRef> same_cable(const model::Fabric& fabric, PortRef port, const PortIndex& other) {
  return other.cable(id_of(fabric, port), id_of(fabric, fabric[port].peer.value_or(port)));
}

std::string masters_of(const model::Fabric& fabric) {
  std::set<std::string> names;
  for (const model::Subnet& subnet : fabric.subnets) {
    for (const model::Manager& manager : subnet.managers.value_or(std::vector<model::Manager>())) {
      if (manager.state == "master") names.insert(named_port(fabric, manager.port).text());
    }
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

struct ManagerAt {
  std::string name;
  std::string state;
};

std::map<PortId, ManagerAt> managers_of(const model::Fabric& fabric) {
  std::map<PortId, ManagerAt> managers;
  for (const model::Subnet& subnet : fabric.subnets) {
    for (const model::Manager& manager : subnet.managers.value_or(std::vector<model::Manager>()))
      managers[id_of(fabric, manager.port)] = {named_port(fabric, manager.port).text(),
                                               manager.state.empty() ? "silent" : manager.state};
  }
  return managers;
}

std::string oddities_of(const model::Fabric& fabric) {
  return fmt::format("{}, {} and {}", counted(fabric.unanswered.size(), "unanswered request"),
                     counted(fabric.duplicate_guids.size(), "duplicate GUID"),
                     counted(fabric.quarantined.size(), "quarantined node"));
}

unsigned quality_of(const model::Fabric& fabric, PortRef port) {
  const auto found = fabric.health.find(port);
  return found == fabric.health.end() || found->second.quality == 0 ? model::LinkHealth::kBestQuality
                                                                    : found->second.quality;
}

class FabricChanges {
 public:
  FabricChanges(const model::Fabric& before, const model::Fabric& after)
      : before_(before), after_(after), in_before_(before), in_after_(after) {}

  std::vector<Event> list() {
    for (const PortRef was : before_.cables()) {
      if (is_known_by_key(before_, in_before_, was) && !same_cable(before_, was, in_after_))
        add_cable(change::kLinkDown, before_, was, "went down");
    }
    for (const PortRef port : after_.cables()) compare_cable(port);
    for (model::NodeIndex node = 0; node < before_.nodes.size(); ++node) {
      if (const PortId id = id_of(before_, {node, 0}); !in_after_.node(id))
        add_node(change::kNodeGone, id, before_.nodes[node], "is gone");
    }
    for (model::NodeIndex node = 0; node < after_.nodes.size(); ++node) compare_node(node);
    if (rerouted_ > 0)
      events_.push_back(
          {.kind = change::kRoutes, .text = "routes changed in " + counted(rerouted_, "forwarding table")});
    if (const std::string now = masters_of(after_); now != masters_of(before_))
      events_.push_back(
          {.kind = change::kManager,
           .text = fmt::format("the master subnet manager is {}, and was {}", now, masters_of(before_))});
    compare_other_managers();
    if (const std::string now = oddities_of(after_); now != oddities_of(before_))
      events_.push_back({.kind = change::kDiscovery, .text = "discovery found " + now});
    return std::move(events_);
  }

 private:
  void add_cable(const char* kind, const model::Fabric& fabric, PortRef port, std::string_view what) {
    events_.push_back({{},
                       kind,
                       id_of(fabric, port),
                       id_of(fabric, fabric[port].peer.value_or(port)),
                       fmt::format("the link {} {}", cable_at(fabric, port).text(), what)});
  }

  void add_node(const char* kind, const PortId& id, const model::Node& node, std::string_view what) {
    events_.push_back({{}, kind, id.node(), std::nullopt, fmt::format("{} {}", node.name, what)});
  }

  /// Those that are not now a master.
  void compare_other_managers() {
    std::map<PortId, ManagerAt> earlier = managers_of(before_);
    const auto add = [&](const PortId& id, const ManagerAt& now, const std::string& was) {
      if (now.state == was || now.state == "master") return;
      events_.push_back(
          {{},
           change::kManager,
           id,
           std::nullopt,
           fmt::format("the subnet manager on {} is {}, and was {}", now.name, now.state, was)});
    };
    for (const auto& [id, now] : managers_of(after_)) {
      const auto was = earlier.extract(id);
      add(id, now, was ? was.mapped().state : "not running");
    }
    for (const auto& [id, was] : earlier) add(id, {was.name, "gone"}, was.state);
  }

  void compare_cable(PortRef port) {
    if (!is_known_by_key(after_, in_after_, port)) return;
    const model::LinkRate& rate = after_.rate_of(port);
    const auto was = same_cable(after_, port, in_before_);
    if (!was) return add_cable(change::kLinkUp, after_, port, "came up at " + rate.text());
    if (rate != before_.rate_of(*was))
      add_cable(change::kLinkRate, after_, port,
                fmt::format("went from {} to {}", before_.rate_of(*was).text(), rate.text()));
    if (after_[port].state != before_[*was].state)
      add_cable(change::kLinkState, after_, port, fmt::format("is now {}", name_of(after_[port].state)));
    const auto quality = [](const model::Fabric& fabric, PortRef end) {
      return std::min(quality_of(fabric, end), quality_of(fabric, fabric[end].peer.value_or(end)));
    };
    if (quality(after_, port) != quality(before_, *was))
      add_cable(change::kLinkQuality, after_, port,
                fmt::format("now has a quality of {}", quality(after_, port)));
  }

  void compare_node(model::NodeIndex index) {
    const model::Node& node = after_.nodes[index];
    const PortId id = id_of(after_, {index, 0});
    if (in_after_.node(id) != index) return;
    const auto known = in_before_.node(id);
    if (!known) return add_node(change::kNodeJoined, id, node, "joined");
    const model::Node& was = before_.nodes[*known];
    if (was.description != node.description || was.mapped_name != node.mapped_name)
      add_node(change::kNodeRenamed, id, node, "was called " + was.name);
    if (was.forwarding != node.forwarding) ++rerouted_;
    for (std::size_t number = 0; number < std::min(node.ports.size(), was.ports.size()); ++number) {
      const auto& lid = node.ports[number].lid;
      const auto& old_lid = was.ports[number].lid;
      if (lid && old_lid && lid != old_lid)
        add_node(change::kLid, id, node, fmt::format("went from LID {} to {}", old_lid->value, lid->value));
    }
  }

  const model::Fabric& before_;
  const model::Fabric& after_;
  PortIndex in_before_;
  PortIndex in_after_;
  std::vector<Event> events_;
  std::uint64_t rerouted_ = 0;
};

}  // namespace

std::vector<Event> fabric_changes(const model::Fabric& before, const model::Fabric& after) {
  return FabricChanges(before, after).list();
}

}  // namespace fabscope::store
