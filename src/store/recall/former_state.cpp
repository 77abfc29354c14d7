#include "store/recall/former_state.h"

#include <ranges>
#include <set>

#include "model/naming.h"
#include "store/format/inventory_snapshot.h"
#include "store/format/port_index.h"
#include "store/format/snapshot_table.h"
#include "store/recall/host_recall.h"

namespace fabscope::store {
namespace {

/// By the sweep that showed them, the newest first.
using Losses = std::map<SweepId, std::vector<std::array<model::PortId, 2>>, std::greater<>>;

struct Changes {
  /// The last link-down of each cable that is gone.
  Losses gone;
  /// The last change of each that came back or changed its rate.
  Losses present;
};

Changes changes_in(const model::Fabric& now, std::span<const StoredEvent> events) {
  const PortIndex index(now);
  const auto has_cable = [&](const model::PortId& id) {
    const auto port = index.port(id);
    return port && now[*port].peer;
  };
  Changes changes;
  std::set<model::PortId> seen;
  for (const StoredEvent& stored : std::views::reverse(events)) {
    const model::Event& event = stored.event;
    const bool counts = event.kind == model::change::kLinkDown || event.kind == model::change::kLinkRate;
    if (counts && event.port && event.peer && seen.insert(*event.port).second)
      (has_cable(*event.port) ? changes.present : changes.gone)[stored.sweep].push_back(
          {*event.port, *event.peer});
  }
  return changes;
}

/// A fabric as it is, to which cables are added as they were.
class Baseline {
 public:
  explicit Baseline(const model::Fabric& now) : fabric(without_counters(now)), index_(fabric) {}

  /// `was` has the ends of a cable of `then`. False if that changes nothing.
  bool restore(const model::Fabric& then, const std::array<model::PortRef, 2>& was) {
    const std::array ids{id_of(then, was[0]), id_of(then, was[1])};
    const auto is_taken = [&](const model::PortId& id) {
      if (const auto port = index_.port(id)) return fabric[*port].peer.has_value();
      // A node without a GUID has only the ports that its source lists, and can be given more.
      const auto node = index_.node(id);
      return node && (id.guid || (id.port_name.empty() && fabric.has({*node, id.number})));
    };
    const auto same = index_.cable(ids[0], ids[1]);
    const bool is_slower = same && fabric.rate_of(*same).slower_than(then.rate_of(was[0]));
    if (!is_slower && std::ranges::any_of(ids, is_taken)) return false;
    const std::array joined{restore_port(then, was[0], ids[0]), restore_port(then, was[1], ids[1])};
    if (!fabric.connect(joined[0], joined[1])) return false;
    for (const model::PortRef port : joined) index_.add(port);
    return true;
  }

  void restore_routes(const model::Fabric& then) {
    for (model::NodeIndex node = 0; node < then.nodes.size(); ++node) {
      if (const auto same = index_.node(id_of(then, {node, 0})))
        fabric.nodes[*same].forwarding = then.nodes[node].forwarding;
    }
  }

  model::Fabric fabric;

 private:
  model::NodeIndex restore_node(model::Node node) {
    for (model::Port& port : node.ports) port = {.guid = port.guid, .lid = port.lid, .lmc = port.lmc};
    if (!node.guid) node.ports.resize(1);
    const model::NodeIndex added = fabric.add(std::move(node));
    index_.add({added, 0});
    return added;
  }

  /// As it was, but with no cable yet.
  model::PortRef restore_port(const model::Fabric& then, model::PortRef was, const model::PortId& id) {
    const std::optional<model::NodeIndex> known = index_.node(id);
    const model::NodeIndex node = known ? *known : restore_node(then.nodes[was.node]);
    std::vector<model::Port>& ports = fabric.nodes[node].ports;
    const unsigned unused = id.port_name.empty() ? id.number : static_cast<unsigned>(ports.size());
    const model::PortRef place = index_.port(id).value_or(model::PortRef{node, unused});
    while (!fabric.has(place)) {
      ports.emplace_back();
      if (ports.size() <= place.number) index_.add({node, fabric.nodes[node].port_count()});
    }
    model::Port& port = fabric[place] = then[was];
    port.peer.reset();
    port.subnet = std::min(port.subnet, static_cast<std::uint16_t>(fabric.subnets.size() - 1));
    return place;
  }

  PortIndex index_;
};

/// Rules pair the ports of a fabric and its baseline by number, so both need the same ports, and each port
/// needs a name that does not depend on its cable.
void align_ports(model::Fabric& now, model::Fabric& baseline) {
  for (model::Fabric* fabric : {&now, &baseline}) {
    for (const model::PortRef port : fabric->ports()) {
      if (!fabric->nodes[port.node].guid) (*fabric)[port].label = id_of(*fabric, port).port_name;
    }
  }
  for (model::NodeIndex node = 0; node < now.nodes.size(); ++node) {
    std::vector<model::Port>& ports = now.nodes[node].ports;
    for (const model::Port& lost : std::span(baseline.nodes[node].ports).subspan(ports.size()))
      ports.push_back({.state = model::PortState::down,
                       .subnet = lost.subnet,
                       .label = lost.label,
                       .has_made_up_number = lost.has_made_up_number});
  }
}

std::ptrdiff_t managers_at_work(const model::Fabric& fabric) {
  std::ptrdiff_t count = 0;
  for (const model::Subnet& subnet : fabric.subnets) {
    if (subnet.managers)
      count += std::ranges::count_if(*subnet.managers, [](const model::Manager& manager) {
        return manager.state == "master" || manager.state == "standby";
      });
  }
  return count;
}

/// How much it matters to see the state that the event ended; 0 for not at all. A link that goes down and
/// comes back shows in the counts of link-downs, and routes change after every fault.
int importance_of_state_before(const model::Event& event) {
  namespace change = model::change;
  for (const char* kind : {change::kLinkRate, change::kLinkQuality, change::kManager, change::kDiscovery}) {
    if (event.kind == kind) return 2;
  }
  return event.kind == change::kRoutes ? 1 : 0;
}

/// The other ports are as they are at the end, where their losses are found.
std::vector<StoredEvent> of_ports_changed_after(SweepId sweep, std::span<const StoredEvent> events) {
  std::set<std::optional<model::PortId>> changed;
  for (const StoredEvent& stored : events) {
    if (stored.sweep > sweep && stored.event.port) changed.insert(stored.event.port);
  }
  std::vector<StoredEvent> kept;
  std::ranges::copy_if(events, std::back_inserter(kept),
                       [&](const StoredEvent& stored) { return changed.contains(stored.event.port); });
  return kept;
}

/// The sweeps over which one snapshot was in force.
struct SnapshotPeriod {
  SweepId last = 0;
  Time at;
  Time until;
  int importance = 0;
};

/// Those that ended within the range.
std::vector<SnapshotPeriod> snapshot_periods(const SweepEntry& first, std::span<const StoredEvent> events) {
  constexpr int kOfStart = 3;
  std::vector<SnapshotPeriod> periods;
  for (const auto& [sweep, event, host_id] : events) {
    if (sweep <= first.id || !is_of_topology(event)) continue;
    if (periods.empty()) periods.push_back({sweep - 1, first.time, event.at, kOfStart});
    if (periods.back().last != sweep - 1) periods.push_back({sweep - 1, periods.back().until, event.at});
    periods.back().importance = std::max(periods.back().importance, importance_of_state_before(event));
  }
  std::erase_if(periods, [](const SnapshotPeriod& period) { return period.importance == 0; });
  return periods;
}

}  // namespace

std::optional<model::Fabric> with_lost_cables(Reader& reader, model::Fabric& now,
                                              std::span<const StoredEvent> events) {
  Changes changes = changes_in(now, events);
  if (changes.gone.empty() && changes.present.empty()) return std::nullopt;
  Baseline baseline(now);
  bool differs = false;
  SweepId routes_from = INT64_MAX;
  // Takes out of `losses` the sweep's own cables, and with `takes_later` all that were there just before it.
  const auto restore_from = [&](SweepId sweep, Losses& losses, bool takes_later) {
    const model::Fabric then = read_fabric_snapshot(reader.database, sweep - 1, "").value_or(model::Fabric{});
    const PortIndex in_then(then);
    bool is_restored = false;
    for (auto& [when, cables] : losses) {
      if (when != sweep && !takes_later) continue;
      std::erase_if(cables, [&, is_own = when == sweep](const auto& ends) {
        const std::optional<model::PortRef> was = in_then.cable(ends[0], ends[1]);
        if (!was) return is_own;
        is_restored = baseline.restore(then, {*was, then[*was].peer.value_or(*was)}) || is_restored;
        return true;
      });
    }
    std::erase_if(losses, [](const auto& loss) { return loss.second.empty(); });
    differs = differs || is_restored;
    if (!is_restored || sweep > routes_from) return;
    routes_from = sweep;
    baseline.restore_routes(then);
  };
  // Power saving takes hosts off at hundreds of times a day. The snapshot before the oldest loss has most of
  // the later ones too, and the newest losses get the snapshots that are left.
  for (std::size_t snapshots = 0; snapshots < kMaxSnapshots && !changes.gone.empty(); ++snapshots)
    restore_from((snapshots < kMaxSnapshots / 2 ? *changes.gone.rbegin() : *changes.gone.begin()).first,
                 changes.gone, true);
  for (std::size_t snapshots = 0; snapshots < kMaxSnapshots && !changes.present.empty(); ++snapshots)
    restore_from(changes.present.begin()->first, changes.present, false);
  if (!differs) return std::nullopt;
  name_nodes(baseline.fabric);
  align_ports(now, baseline.fabric);
  return std::move(baseline.fabric);
}

std::optional<model::Fabric> with_more_managers(Reader& reader, const model::Fabric& now,
                                                std::span<const StoredEvent> events) {
  constexpr std::size_t kMaxChanges = 8;
  std::set<SweepId> tried;
  for (const StoredEvent& stored : std::views::reverse(events)) {
    if (stored.event.kind != model::change::kManager || !tried.insert(stored.sweep).second) continue;
    if (tried.size() > kMaxChanges) break;
    Result<model::Fabric> then =
        read_fabric_snapshot(reader.database, stored.sweep - 1, now.subnets.front().source);
    if (then && managers_at_work(*then) > managers_at_work(now)) return std::move(*then);
  }
  return std::nullopt;
}

void add_earlier_states(Reader& reader, HostId host_id, const SweepEntry& first,
                        std::span<const StoredEvent> events, model::History& history) {
  // Each has all its routes followed.
  constexpr std::size_t kMaxStates = 16;
  std::vector<SnapshotPeriod> periods = snapshot_periods(first, events);
  if (periods.size() > kMaxStates) {
    std::ranges::stable_sort(periods, std::greater(), [](const SnapshotPeriod& period) {
      return std::pair(period.importance, period.until - period.at);
    });
    history.has_more_states = periods[kMaxStates].importance > 1;
    periods.resize(kMaxStates);
    std::ranges::sort(periods, {}, &SnapshotPeriod::last);
  }
  const std::vector<StoredEvent> of_changed = of_ports_changed_after(first.id, events);
  for (const SnapshotPeriod& period : periods) {
    const std::span<const StoredEvent> before(
        of_changed.begin(), std::ranges::upper_bound(of_changed, period.last, {}, &StoredEvent::sweep));
    model::EarlierState state{period.at, period.until};
    if (history.is_of_fabric) {
      if (Result<model::Fabric> fabric = read_fabric_snapshot(reader.database, period.last, history.source)) {
        // A baseline may hold the subnets of other stores too.
        fabric->is_chosen_part = true;
        state.baseline = with_lost_cables(reader, *fabric, before);
        state.fabric = std::move(*fabric);
      }
    } else if (Result<model::Host> host =
                   read_host_snapshot(reader.database, host_id, period.last, history.source)) {
      host->earlier.emplace();
      note_best_rates(reader, host_id, *host, before);
      state.host = std::move(*host);
    }
    history.has_more_states = history.has_more_states || !(state.fabric || state.host);
    if (state.fabric || state.host) history.earlier_states.push_back(std::move(state));
  }
}

}  // namespace fabscope::store
