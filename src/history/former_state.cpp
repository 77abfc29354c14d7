#include "history/former_state.h"

#include <ranges>
#include <set>

#include "evidence/naming.h"
#include "history/scene_table.h"

namespace fabscope::history {
namespace {

/// Each is a whole topology to read.
constexpr std::size_t kMostScenes = 32;

using Losses = std::map<SweepId, std::vector<std::array<evidence::PortId, 2>>, std::greater<>>;

/// The last fall of each cable that is gone, and the last change of each that came back or changed its rate.
Losses losses_in(const evidence::Fabric& now, std::span<const StoredEvent> events) {
  Losses losses;
  std::set<evidence::PortId> seen;
  for (const StoredEvent& stored : std::views::reverse(events)) {
    const evidence::Event& event = stored.event;
    const bool counts =
        event.kind == evidence::change::kLinkDown || event.kind == evidence::change::kLinkRate;
    if (counts && event.port && event.peer && seen.insert(*event.port).second)
      losses[stored.sweep].push_back({*event.port, *event.peer});
  }
  const auto has_cable = [&](const evidence::PortId& id) {
    const auto node = now.find(id.guid);
    return node && now.has({*node, id.number}) && now[{*node, id.number}].peer;
  };
  // Cables that are still gone matter more than those that may only have slowed.
  for (auto loss = losses.begin(); loss != losses.end() && losses.size() > kMostScenes;) {
    const bool all_back =
        std::ranges::all_of(loss->second, [&](const auto& ends) { return has_cable(ends[0]); });
    loss = all_back ? losses.erase(loss) : std::next(loss);
  }
  return losses;
}

/// False if that changes nothing.
bool restore(evidence::Fabric& baseline, const evidence::Fabric& then,
             const std::array<evidence::PortId, 2>& ends) {
  std::array<evidence::PortRef, 2> was;
  std::array<std::optional<evidence::PortRef>, 2> is;
  for (std::size_t end = 0; end < 2; ++end) {
    const auto old_node = then.find(ends.at(end).guid);
    const auto node = baseline.find(ends.at(end).guid);
    const unsigned number = ends.at(end).number;
    if (!old_node || !then.has({*old_node, number}) || (node && !baseline.has({*node, number}))) return false;
    was.at(end) = {*old_node, number};
    if (node) is.at(end) = {*node, number};
  }
  const auto peer_of = [&](const std::optional<evidence::PortRef>& port) {
    return port ? baseline[*port].peer : std::nullopt;
  };
  const bool is_slower = is[0] && is[1] && peer_of(is[0]) == is[1] &&
                         baseline.rate_of(is[0].value_or(was[0])).slower_than(then.rate_of(was[0]));
  if (!is_slower && (peer_of(is[0]) || peer_of(is[1]))) return false;

  std::array<evidence::PortRef, 2> joined;
  for (std::size_t end = 0; end < 2; ++end) {
    evidence::Node node = then.nodes[was.at(end).node];
    for (evidence::Port& port : node.ports) port = {.guid = port.guid, .lid = port.lid, .lmc = port.lmc};
    const auto known = baseline.find(node.guid);
    joined.at(end) = {known ? *known : baseline.add(std::move(node)), was.at(end).number};
    evidence::Port& port = baseline[joined.at(end)] = then[was.at(end)];
    port.peer.reset();
    port.subnet = std::min(port.subnet, static_cast<std::uint16_t>(baseline.subnets.size() - 1));
  }
  return baseline.connect(joined[0], joined[1]);
}

}  // namespace

std::optional<evidence::Fabric> with_lost_cables(Reader& reader, const evidence::Fabric& now,
                                                 std::span<const StoredEvent> events) {
  const Losses losses = losses_in(now, events);
  if (losses.empty()) return std::nullopt;
  auto baseline = std::get<evidence::Fabric>(lasting_part(now));
  bool differs = false;
  std::size_t scenes = 0;
  for (const auto& [sweep, cables] : losses) {
    if (++scenes > kMostScenes) break;
    const Result<Scene> scene = read_scene(reader.database, sweep - 1, "");
    const auto* then = scene ? std::get_if<evidence::Fabric>(&*scene) : nullptr;
    if (then == nullptr) continue;
    if (std::ranges::count_if(cables, [&](const auto& ends) { return restore(baseline, *then, ends); }) == 0)
      continue;
    differs = true;
    for (const evidence::Node& node : then->nodes) {
      if (const auto same = baseline.find(node.guid)) baseline.nodes[*same].forwarding = node.forwarding;
    }
  }
  if (!differs) return std::nullopt;
  name_nodes(baseline);
  return baseline;
}

void note_best_rates(Reader& reader, evidence::Host& host, std::span<const StoredEvent> events) {
  std::set<SweepId> changes;
  for (const StoredEvent& stored : events) {
    if (stored.event.port && stored.event.kind != evidence::change::kCleared && changes.size() < kMostScenes)
      changes.insert(stored.sweep);
  }
  for (const SweepId sweep : changes) {
    const Result<Scene> then = read_scene(reader.database, sweep - 1, "");
    if (!then || !host.earlier) continue;
    for (const PortEntry& port : ports_of(*then)) {
      auto& best = host.earlier->ports[DeviceChoice{port.name, port.id.number}.text()].best_bits_per_second;
      best = std::max(best, port.bits_per_second);
    }
  }
}

}  // namespace fabscope::history
