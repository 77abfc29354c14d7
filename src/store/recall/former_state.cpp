#include "store/recall/former_state.h"

#include <ranges>
#include <set>

#include "model/naming.h"
#include "store/format/snapshot_table.h"
#include "store/recall/host_recall.h"

namespace fabscope::store {
namespace {

/// By the sweep that showed them, the newest first.
using Losses = std::map<SweepId, std::vector<std::array<model::PortId, 2>>, std::greater<>>;

struct Changes {
  /// The last fall of each cable that is gone.
  Losses gone;
  /// The last change of each that came back or changed its rate.
  Losses present;
};

Changes changes_in(const model::Fabric& now, std::span<const StoredEvent> events) {
  const auto has_cable = [&](const model::PortId& id) {
    const auto node = now.find(id.guid);
    return node && now.has({*node, id.number}) && now[{*node, id.number}].peer;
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

bool has_cable_between(const model::Fabric& fabric, const std::array<model::PortId, 2>& ends) {
  const auto node = fabric.find(ends[0].guid);
  if (!node || !fabric.has({*node, ends[0].number})) return false;
  const auto& peer = fabric[{*node, ends[0].number}].peer;
  return peer && id_of(fabric, *peer) == ends[1];
}

/// False if that changes nothing.
bool restore(model::Fabric& baseline, const model::Fabric& then, const std::array<model::PortId, 2>& ends) {
  std::array<model::PortRef, 2> was;
  std::array<std::optional<model::PortRef>, 2> is;
  for (std::size_t end = 0; end < 2; ++end) {
    const auto old_node = then.find(ends.at(end).guid);
    const auto node = baseline.find(ends.at(end).guid);
    const unsigned number = ends.at(end).number;
    if (!old_node || !then.has({*old_node, number}) || (node && !baseline.has({*node, number}))) return false;
    was.at(end) = {*old_node, number};
    if (node) is.at(end) = {*node, number};
  }
  const auto peer_of = [&](const std::optional<model::PortRef>& port) {
    return port ? baseline[*port].peer : std::nullopt;
  };
  const bool is_slower = is[0] && is[1] && peer_of(is[0]) == is[1] &&
                         baseline.rate_of(is[0].value_or(was[0])).slower_than(then.rate_of(was[0]));
  if (!is_slower && (peer_of(is[0]) || peer_of(is[1]))) return false;

  std::array<model::PortRef, 2> joined;
  for (std::size_t end = 0; end < 2; ++end) {
    model::Node node = then.nodes[was.at(end).node];
    for (model::Port& port : node.ports) port = {.guid = port.guid, .lid = port.lid, .lmc = port.lmc};
    const auto known = baseline.find(node.guid);
    joined.at(end) = {known ? *known : baseline.add(std::move(node)), was.at(end).number};
    model::Port& port = baseline[joined.at(end)] = then[was.at(end)];
    port.peer.reset();
    port.subnet = std::min(port.subnet, static_cast<std::uint16_t>(baseline.subnets.size() - 1));
  }
  return baseline.connect(joined[0], joined[1]);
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

/// How much it matters to see the state that the event ended; 0 for not at all. A link that falls and comes
/// back shows in the counts of falls, and routes change after every fault.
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

/// The sweeps over which one scene was in force.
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
  for (const auto& [sweep, event] : events) {
    if (sweep <= first.id || !is_of_topology(event)) continue;
    if (periods.empty()) periods.push_back({sweep - 1, first.time, event.at, kOfStart});
    if (periods.back().last != sweep - 1) periods.push_back({sweep - 1, periods.back().until, event.at});
    periods.back().importance = std::max(periods.back().importance, importance_of_state_before(event));
  }
  std::erase_if(periods, [](const SnapshotPeriod& period) { return period.importance == 0; });
  return periods;
}

}  // namespace

std::optional<model::Fabric> with_lost_cables(Reader& reader, const model::Fabric& now,
                                              std::span<const StoredEvent> events) {
  Changes changes = changes_in(now, events);
  if (changes.gone.empty() && changes.present.empty()) return std::nullopt;
  auto baseline = std::get<model::Fabric>(lasting_part(now));
  bool differs = false;
  SweepId routes_from = INT64_MAX;
  // Takes out of `losses` the sweep's own cables, and with `takes_later` all that were there just before it.
  const auto restore_from = [&](SweepId sweep, Losses& losses, bool takes_later) {
    const Result<InventorySnapshot> snapshot = read_snapshot(reader.database, sweep - 1, "");
    const auto* then = snapshot ? std::get_if<model::Fabric>(&*snapshot) : nullptr;
    bool is_restored = false;
    for (auto& [when, cables] : losses) {
      if (when != sweep && !takes_later) continue;
      std::erase_if(cables, [&, is_own = when == sweep](const auto& ends) {
        const bool was_there = then != nullptr && has_cable_between(*then, ends);
        is_restored = (was_there && restore(baseline, *then, ends)) || is_restored;
        return was_there || is_own;
      });
    }
    std::erase_if(losses, [](const auto& loss) { return loss.second.empty(); });
    differs = differs || is_restored;
    if (!is_restored || sweep > routes_from) return;
    routes_from = sweep;
    for (const model::Node& node : then->nodes) {
      if (const auto same = baseline.find(node.guid)) baseline.nodes[*same].forwarding = node.forwarding;
    }
  };
  // Power saving takes hosts off at hundreds of times a day. The scene before the oldest loss has most of
  // the later ones too, and the newest losses get the scenes that are left.
  for (std::size_t snapshots = 0; snapshots < kMaxSnapshots && !changes.gone.empty(); ++snapshots)
    restore_from((snapshots < kMaxSnapshots / 2 ? *changes.gone.rbegin() : *changes.gone.begin()).first,
                 changes.gone, true);
  for (std::size_t snapshots = 0; snapshots < kMaxSnapshots && !changes.present.empty(); ++snapshots)
    restore_from(changes.present.begin()->first, changes.present, false);
  if (!differs) return std::nullopt;
  name_nodes(baseline);
  return baseline;
}

std::optional<model::Fabric> with_more_managers(Reader& reader, const model::Fabric& now,
                                                std::span<const StoredEvent> events) {
  constexpr std::size_t kMaxChanges = 8;
  std::set<SweepId> tried;
  for (const StoredEvent& stored : std::views::reverse(events)) {
    if (stored.event.kind != model::change::kManager || !tried.insert(stored.sweep).second) continue;
    if (tried.size() > kMaxChanges) break;
    Result<InventorySnapshot> snapshot =
        read_snapshot(reader.database, stored.sweep - 1, now.subnets.front().source);
    auto* then = snapshot ? std::get_if<model::Fabric>(&*snapshot) : nullptr;
    if (then != nullptr && managers_at_work(*then) > managers_at_work(now)) return std::move(*then);
  }
  return std::nullopt;
}

void add_earlier_states(Reader& reader, const SweepEntry& first, std::span<const StoredEvent> events,
                        model::History& history) {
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
    Result<InventorySnapshot> snapshot = read_snapshot(reader.database, period.last, history.source);
    history.has_more_states = history.has_more_states || !snapshot;
    if (!snapshot) continue;
    const std::span<const StoredEvent> before(
        of_changed.begin(), std::ranges::upper_bound(of_changed, period.last, {}, &StoredEvent::sweep));
    model::EarlierState& state =
        history.earlier_states.emplace_back(model::EarlierState{period.at, period.until});
    if (auto* host = std::get_if<model::Host>(&*snapshot)) {
      host->earlier.emplace();
      note_best_rates(reader, *host, before);
      state.host = std::move(*host);
    } else {
      auto& fabric = std::get<model::Fabric>(*snapshot);
      // A baseline may hold the subnets of other stores too.
      fabric.is_chosen_part = true;
      state.baseline = with_lost_cables(reader, fabric, before);
      state.fabric = std::move(fabric);
    }
  }
}

}  // namespace fabscope::store
