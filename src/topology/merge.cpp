#include "topology/merge.h"

#include <algorithm>
#include <unordered_set>

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::Node;
using model::NodeIndex;
using model::Port;
using model::PortRef;
using Field = model::Subnet::Field;

/// With each switch's port 0.
void for_each_port(const Fabric& fabric, const auto& visit) {
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (PortRef port{node, fabric.nodes[node].is_switch() ? 0U : 1U}; fabric.has(port); ++port.number)
      visit(port);
  }
}

/// Finds the ports of an older view in a newer one.
class PortFinder {
 public:
  PortFinder(const Fabric& newer, const Fabric& older) : newer_(newer), older_(older) {
    for (const PortRef port : newer.ports()) {
      if (newer[port].guid) by_port_guid_.emplace(newer[port].guid, port);
    }
  }

  /// The node may lack a port of that number. A list of ports has no GUIDs of adapters, so a port's own comes
  /// first.
  [[nodiscard]] std::optional<PortRef> locate(PortRef was) const {
    const auto same = was.number == 0 ? by_port_guid_.end() : by_port_guid_.find(older_[was].guid);
    const auto node =
        same == by_port_guid_.end() ? newer_.find(older_.nodes[was.node].guid) : same->second.node;
    if (!node || newer_.nodes[*node].is_switch() != older_.nodes[was.node].is_switch()) return std::nullopt;
    return same == by_port_guid_.end() ? PortRef{*node, was.number} : same->second;
  }

  [[nodiscard]] std::optional<PortRef> find(PortRef was) const {
    const auto now = locate(was);
    return now && newer_.has(*now) ? now : std::nullopt;
  }

 private:
  const Fabric& newer_;
  const Fabric& older_;
  std::unordered_map<Guid, PortRef> by_port_guid_;
};

/// A port that both views have, with the same cable or with none.
struct SharedPort {
  PortRef was;
  PortRef now;
};

/// What one view has of one subnet.
struct SubnetContents {
  void add(const Fabric& fabric, PortRef at) {
    const Port& port = fabric[at];
    const bool is_switch = fabric.nodes[at.node].is_switch();
    has_counters = has_counters || !fabric.latest.at(at).empty();
    has_tables = has_tables || !fabric.nodes[at.node].forwarding.empty();
    if (port.peer) ++cable_ends;
    if (port.peer && is_switch && fabric.nodes[port.peer->node].is_switch()) ++ends_between_switches;
  }

  bool has_counters = false;
  bool has_tables = false;
  std::size_t cable_ends = 0;
  std::size_t ends_between_switches = 0;
};

std::vector<SubnetContents> subnet_contents(const Fabric& fabric) {
  std::vector<SubnetContents> subnets(fabric.subnets.size());
  for_each_port(fabric, [&](PortRef port) { subnets[fabric[port].subnet].add(fabric, port); });
  return subnets;
}

/// True if `own` was empty and `other` is not.
template <typename Value>
bool fill_if_empty(Value& own, const Value& other) {
  if (own != Value{} || other == Value{}) return false;
  own = other;
  return true;
}

/// Merges one subnet of an older view into one of a newer.
class SubnetMerger {
 public:
  SubnetMerger(Fabric& newer, const Fabric& older, const PortFinder& finder, model::Subnet& subnet,
               const model::Subnet& old_subnet, std::vector<SharedPort> ports)
      : newer_(newer),
        older_(older),
        finder_(finder),
        subnet_(subnet),
        old_subnet_(old_subnet),
        ports_(std::move(ports)) {}

  /// False if the older tables were wanted and no longer fit.
  bool merge(const SubnetContents& now, const SubnetContents& then) {
    if (!subnet_.history) subnet_.history = old_subnet_.history;
    if (!subnet_.managers) take_managers();
    if (!now.has_counters && then.has_counters) take_counters();
    take_unanswered_queries(!now.has_counters);
    for (const SharedPort& port : ports_) take_details(port);
    const bool has_same_lids =
        std::ranges::all_of(ports_, [&](const SharedPort& port) { return has_same_lid(port); });
    if (has_same_lids) take_lids();
    if (now.has_tables || !then.has_tables) return true;
    if (!has_same_lids || !has_same_routed_cables(now, then)) return false;
    take_tables();
    return true;
  }

 private:
  void note(Field field) { subnet_.merged.try_emplace(field, old_subnet_.source_of(field)); }

  /// A view in which nobody looked for managers has not asked how the subnet is set up either.
  void take_managers() {
    subnet_.adaptive_routing = subnet_.adaptive_routing || old_subnet_.adaptive_routing;
    if (old_subnet_.is_omni_path()) subnet_.link_layer = old_subnet_.link_layer;
    if (!subnet_.origin && old_subnet_.origin) subnet_.origin = finder_.find(*old_subnet_.origin);
    if (!old_subnet_.managers) return;
    std::vector<model::Manager> managers = *old_subnet_.managers;
    for (model::Manager& manager : managers) {
      const auto port = finder_.find(manager.port);
      // Another has probably taken over from a manager that is gone.
      if (!port || (port->number != 0 && !newer_[*port].peer)) return;
      manager.port = *port;
    }
    subnet_.managers = std::move(managers);
    note(Field::managers);
  }

  void take_counters() {
    for (const auto& [was, now] : ports_) {
      if (!older_.earlier.at(was).empty()) newer_.earlier.add(now) = older_.earlier.at(was);
      if (!older_.latest.at(was).empty()) newer_.latest.add(now) = older_.latest.at(was);
      newer_[now].refused_counters = older_[was].refused_counters;
      newer_.nodes[now.node].chip = older_.nodes[was.node].chip;
    }
    subnet_.is_asked_by_limited_member = old_subnet_.is_asked_by_limited_member;
    subnet_.history_cut_at = old_subnet_.history_cut_at;
    note(Field::counters);
  }

  /// The port of the newer view, if it is one of `ports_`.
  [[nodiscard]] std::optional<PortRef> shared(PortRef was) const {
    const auto found = std::ranges::lower_bound(ports_, was, {}, &SharedPort::was);
    return found != ports_.end() && found->was == was ? std::optional(found->now) : std::nullopt;
  }

  /// A merged field brings its unanswered queries with it. A port's state is still the newer view's own here.
  void take_unanswered_queries(bool takes_counters) {
    using Subject = model::UnansweredQuery::Subject;
    const auto is_unexplored = [&](PortRef port) {
      return !newer_[port].peer && newer_[port].state == model::PortState::unknown;
    };
    for (const model::UnansweredQuery& query : older_.unanswered) {
      const auto port = shared(query.port);
      if (port &&
          (query.subject == Subject::counters ? takes_counters
                                              : query.subject == Subject::neighbour && is_unexplored(*port)))
        newer_.unanswered.push_back({*port, query.subject, query.reason});
    }
    for (const model::Quarantine& held : older_.quarantined) {
      const auto port = shared(held.behind);
      if (port && newer_[*port].state == model::PortState::unknown)
        newer_.quarantined.push_back({*port, held.guid, held.description, held.reasons});
    }
  }

  /// Readings stand for a week, unless the link has been down since, as it is for a repair.
  void take_physical_layer(const SharedPort& at) {
    const auto physical = older_.physical.find(at.was);
    if (physical == older_.physical.end()) return;
    const std::optional<Time> read_at = physical->second.from.seen_at;
    if (read_at && subnet_.seen_at && elapsed(*read_at, *subnet_.seen_at) > std::chrono::days(7)) return;
    const auto went_down = [&](PortRef was, PortRef now) {
      const auto* before = older_.latest.at(was).find(model::Role::link_downs);
      const auto* after = newer_.latest.at(now).find(model::Role::link_downs);
      return before != nullptr && after != nullptr && before->value != after->value;
    };
    if (!went_down(at.was, at.now) &&
        !went_down(older_[at.was].peer.value_or(at.was), newer_[at.now].peer.value_or(at.now)))
      newer_.physical.try_emplace(at.now, physical->second);
  }

  void take_details(const SharedPort& at) {
    Node& node = newer_.nodes[at.now.node];
    const Node& old_node = older_.nodes[at.was.node];
    Port& port = newer_[at.now];
    const Port& old_port = older_[at.was];
    fill_if_empty(node.system_guid, old_node.system_guid);
    fill_if_empty(node.vendor_id, old_node.vendor_id);
    fill_if_empty(node.device_id, old_node.device_id);
    fill_if_empty(node.description, old_node.description);
    fill_if_empty(node.mapped_name, old_node.mapped_name);
    fill_if_empty(port.guid, old_port.guid);
    if (newer_.rate_of(at.now) == older_.rate_of(at.was)) fill_if_empty(port.fec, old_port.fec);
    if (fill_if_empty(port.label, old_port.label)) port.has_made_up_number = old_port.has_made_up_number;
    if (port.peer && newer_.rate_of(at.now) == model::LinkRate{} &&
        fill_if_empty(port.rate, older_.rate_of(at.was)))
      note(Field::rates);
    if (fill_if_empty(port.supported, old_port.supported)) {
      port.enabled = old_port.enabled;
      note(Field::supported_rates);
    }
    if (!port.cable && port.peer && old_port.cable) {
      port.cable = old_port.cable;
      note(Field::cable_identities);
    }
    take_physical_layer(at);
    if (port.state != model::PortState::unknown) return;
    if (const auto health = older_.health.find(at.was);
        health != older_.health.end() && newer_.health.try_emplace(at.now, health->second).second)
      note(Field::health);
    // A port that has been given a LID since is no longer waiting for the manager.
    const SharedPort owner{older_.addressed(at.was), newer_.addressed(at.now)};
    if (has_same_lid(owner) && fill_if_empty(port.state, old_port.state)) note(Field::states);
  }

  /// A dump that is cut short lacks the LMC of some ports, so only a larger one counts as a change.
  [[nodiscard]] bool has_same_lid(const SharedPort& at) const {
    const Port& port = newer_[at.now];
    const Port& old_port = older_[at.was];
    return !port.lid || !old_port.lid || (port.lid == old_port.lid && port.lmc <= old_port.lmc);
  }

  void take_lids() {
    const auto lacks_lid = [&](const SharedPort& at) { return !newer_[at.now].lid && older_[at.was].lid; };
    if (std::ranges::none_of(ports_, lacks_lid)) return;
    std::unordered_set<std::uint32_t> in_use;
    for_each_port(newer_, [&](PortRef port) {
      if (&newer_.subnets[newer_[port].subnet] == &subnet_) in_use.insert(newer_.lid_of(port).value);
    });
    for (const SharedPort& at : ports_) {
      if (!lacks_lid(at) || in_use.contains(older_.lid_of(at.was).value)) continue;
      newer_[at.now].lid = older_[at.was].lid;
      newer_[at.now].lmc = older_[at.was].lmc;
      note(Field::lids);
    }
  }

  /// Tables outlive the loss of a host's cable, which carries no other host's routes. After any other change
  /// the manager has routed again.
  [[nodiscard]] bool has_same_routed_cables(const SubnetContents& now, const SubnetContents& then) const {
    SubnetContents both;
    for (const SharedPort& port : ports_) both.add(newer_, port.now);
    return both.cable_ends == now.cable_ends && both.ends_between_switches == then.ends_between_switches;
  }

  void take_tables() {
    for (const auto& [was, now] : ports_) {
      if (was.number != 0) continue;
      newer_.nodes[now.node].forwarding = older_.nodes[was.node].forwarding;
      newer_.nodes[now.node].forwarding_is_partial = older_.nodes[was.node].forwarding_is_partial;
    }
    note(Field::tables);
  }

  Fabric& newer_;
  const Fabric& older_;
  const PortFinder& finder_;
  model::Subnet& subnet_;
  const model::Subnet& old_subnet_;
  std::vector<SharedPort> ports_;  ///< in the order of the older view
};

/// The older view's last sweep becomes the first of the two, if that makes the time between them longer.
void extend_counters_back(Fabric& newer, PortRef now, const model::PortCounters& older) {
  const model::PortCounters& first =
      newer.earlier.at(now).empty() ? newer.latest.at(now) : newer.earlier.at(now);
  if (older.empty() || first.empty() || older.at == Time() || older.at >= first.at) return;
  // Errors that have only just begun would be lost in the average of a longer time.
  const std::uint64_t lately = delta(first, newer.latest.at(now), model::Role::physical_errors);
  if (lately <= delta(older, first, model::Role::physical_errors) || lately < 2)
    newer.earlier.add(now) = older;
}

/// A file that is cut short may mention a node and lack the record with its GUID. It is known by its cable.
void identify_by_cable(Fabric& partial, const Fabric& older, const PortFinder& finder) {
  for (const PortRef was : older.ports()) {
    const auto now = finder.find(was);
    const auto peer = now ? partial[*now].peer : std::nullopt;
    const auto& old_peer = older[was].peer;
    if (!peer || !old_peer || peer->number != old_peer->number || partial.nodes[peer->node].guid) continue;
    const Node& old_node = older.nodes[old_peer->node];
    if (!old_node.guid || partial.find(old_node.guid) ||
        partial.nodes[peer->node].description != old_node.description)
      continue;
    partial.identify(peer->node, old_node.guid);
    partial.nodes[peer->node].type = old_node.type;
  }
}

}  // namespace

MergeResult merge_fields(Fabric& newer, const Fabric& older) {
  const PortFinder finder(newer, older);
  const std::vector<SubnetContents> now = subnet_contents(newer);
  const std::vector<SubnetContents> then = subnet_contents(older);
  MergeResult result;
  // By subnet of the newer view, and of the older.
  std::map<std::pair<unsigned, unsigned>, std::vector<SharedPort>> shared;
  std::map<unsigned, unsigned> old_subnet_of;
  for_each_port(older, [&](PortRef was) {
    const auto port = finder.find(was);
    if (!port) return;
    extend_counters_back(newer, *port, older.latest.at(was));
    const auto& peer = newer[*port].peer;
    const auto& old_peer = older[was].peer;
    if (peer ? old_peer && finder.find(*old_peer) == peer : !old_peer)
      shared[{newer[*port].subnet, older[was].subnet}].push_back({was, *port});
    // An adapter's port with no cable is in no subnet.
    if (was.number != 0 && !(peer && old_peer)) return;
    old_subnet_of.emplace(newer[*port].subnet, older[was].subnet);
    result.shown_again.insert(older[was].subnet);
  });
  for (const auto& [index, old_index] : old_subnet_of) {
    SubnetMerger merger(newer, older, finder, newer.subnets[index], older.subnets[old_index],
                        std::move(shared[{index, old_index}]));
    if (!merger.merge(now[index], then[old_index])) result.has_outdated_tables = true;
  }
  return result;
}

void add_unseen_cables(Fabric& partial, const Fabric& older) {
  const PortFinder finder(partial, older);
  identify_by_cable(partial, older, finder);
  std::map<unsigned, std::uint16_t> subnet_of;
  for_each_port(older, [&](PortRef was) {
    const auto now = finder.find(was);
    if (now && (was.number == 0 || (older[was].peer && partial[*now].peer)))
      subnet_of.emplace(older[was].subnet, partial[*now].subnet);
  });
  const auto is_unseen = [&](PortRef was) {
    const auto now = finder.find(was);
    const Guid guid = older.nodes[was.node].guid;
    return guid && (finder.locate(was) || !partial.find(guid)) &&
           (!now || (!partial[*now].peer && partial[*now].state == model::PortState::unknown));
  };
  const auto add_port = [&](PortRef was, std::uint16_t subnet) {
    const Node& node = older.nodes[was.node];
    const auto known = finder.locate(was);
    const PortRef now =
        known ? *known : PortRef{partial.add({.guid = node.guid, .type = node.type}), was.number};
    std::vector<Port>& ports = partial.nodes[now.node].ports;
    ports.resize(std::max(ports.size(), node.ports.size()), {.subnet = subnet});
    partial[now].subnet = partial[partial.addressed(now)].subnet = subnet;
    return now;
  };
  for (const PortRef near : older.cables()) {
    const PortRef far = older[near].peer.value_or(near);
    const auto subnet = subnet_of.find(older[near].subnet);
    if (subnet == subnet_of.end() || !is_unseen(near) || !is_unseen(far)) continue;
    const PortRef one = add_port(near, subnet->second);
    partial.connect(one, add_port(far, subnet->second));
    partial.subnets[subnet->second].merged.try_emplace(
        Field::unseen_cables, older.subnets[subnet->first].source_of(Field::unseen_cables));
  }
}

}  // namespace fabscope::topology
