#include "store/write/events.h"

#include <fmt/format.h>

#include <set>

#include "base/text/units.h"
#include "model/naming.h"
#include "store/write/host_events.h"

namespace fabscope::store {
namespace {

using model::Event;
using model::PortId;
using model::PortRef;
namespace change = model::change;

std::optional<PortRef> same_port(const model::Fabric& fabric, const PortId& id) {
  const auto node = fabric.find(id.guid);
  return node && fabric.has({*node, id.number}) ? std::optional(PortRef{*node, id.number}) : std::nullopt;
}

/// `port` of `fabric` as a port of `other`, if it has the same cable there.
std::optional<PortRef> same_cable(const model::Fabric& fabric, PortRef port, const model::Fabric& other) {
  const auto same = same_port(other, id_of(fabric, port));
  if (!same) return std::nullopt;
  const auto& peer = other[*same].peer;
  return peer && id_of(other, *peer) == id_of(fabric, fabric[port].peer.value_or(port)) ? same : std::nullopt;
}

/// A node without a GUID cannot be known again, so nothing is said of it or its cables.
bool has_guids(const model::Fabric& fabric, PortRef port) {
  return fabric.nodes[port.node].guid && fabric.nodes[fabric[port].peer.value_or(port).node].guid;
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
  FabricChanges(const model::Fabric& before, const model::Fabric& after) : before_(before), after_(after) {}

  std::vector<Event> list() {
    for (const PortRef was : before_.cables()) {
      if (has_guids(before_, was) && !same_cable(before_, was, after_))
        add_cable(change::kLinkDown, before_, was, "went down");
    }
    for (const PortRef port : after_.cables()) compare_cable(port);
    for (const model::Node& node : before_.nodes) {
      if (node.guid && !after_.find(node.guid)) add_node(change::kNodeGone, node, "is gone");
    }
    for (const model::Node& node : after_.nodes) compare_node(node);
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

  void add_node(const char* kind, const model::Node& node, std::string_view what) {
    events_.push_back({{}, kind, PortId{node.guid}, std::nullopt, fmt::format("{} {}", node.name, what)});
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
    if (!has_guids(after_, port)) return;
    const model::LinkRate& rate = after_.rate_of(port);
    const auto was = same_cable(after_, port, before_);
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

  void compare_node(const model::Node& node) {
    if (!node.guid) return;
    const auto known = before_.find(node.guid);
    if (!known) return add_node(change::kNodeJoined, node, "joined");
    const model::Node& was = before_.nodes[*known];
    if (was.description != node.description || was.mapped_name != node.mapped_name)
      add_node(change::kNodeRenamed, node, "was called " + was.name);
    if (was.forwarding != node.forwarding) ++rerouted_;
    for (std::size_t number = 0; number < std::min(node.ports.size(), was.ports.size()); ++number) {
      const auto& lid = node.ports[number].lid;
      const auto& old_lid = was.ports[number].lid;
      if (lid && old_lid && lid != old_lid)
        add_node(change::kLid, node, fmt::format("went from LID {} to {}", old_lid->value, lid->value));
    }
  }

  const model::Fabric& before_;
  const model::Fabric& after_;
  std::vector<Event> events_;
  std::uint64_t rerouted_ = 0;
};

}  // namespace

std::vector<Event> changes_between(const InventorySnapshot& before, const InventorySnapshot& after) {
  if (const auto* fabric = std::get_if<model::Fabric>(&after))
    return FabricChanges(std::get<model::Fabric>(before), *fabric).list();
  return host_changes(std::get<model::Host>(before), std::get<model::Host>(after));
}

bool is_of_topology(const Event& event) {
  return event.kind != change::kStarted && event.kind != change::kCleared &&
         event.kind != change::kClockStep && event.kind != change::kReboot;
}

void write_event(Database& database, SweepId sweep, const Event& event) {
  const auto guid = [](const std::optional<PortId>& id) {
    return id ? std::optional(id->guid.value) : std::nullopt;
  };
  const PortId port = event.port.value_or(PortId{});
  database.run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sweep, event.at, event.kind,
               guid(event.port), port.number, port.device, guid(event.peer),
               event.peer.value_or(PortId{}).number, event.text);
}

std::vector<StoredEvent> read_events(Database& database, std::span<const SweepEntry> sweeps) {
  std::vector<StoredEvent> events;
  if (sweeps.empty()) return events;
  Database::Query rows = database.query(
      "SELECT sweep, time, kind, text, device, guid, number, peer_guid, peer_number FROM events "
      "WHERE sweep BETWEEN ? AND ? ORDER BY sweep, rowid",
      sweeps.front().id - (sweeps.front().is_merged ? kMergedSweeps - 1 : 0), sweeps.back().id);
  const auto port_at = [&](int column, std::string device) -> std::optional<PortId> {
    if (rows.is_null(column)) return std::nullopt;
    return PortId{{static_cast<std::uint64_t>(rows.number(column))},
                  static_cast<unsigned>(rows.number(column + 1)),
                  std::move(device)};
  };
  while (rows.next()) {
    const auto nanoseconds = static_cast<std::uint64_t>(rows.number(1));
    events.push_back({rows.number(0),
                      {time_from(nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000), rows.text(2),
                       port_at(5, rows.text(4)), port_at(7, ""), rows.text(3)}});
  }
  return events;
}

}  // namespace fabscope::store
