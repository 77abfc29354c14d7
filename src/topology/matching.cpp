#include "topology/matching.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "topology/directory.h"

namespace fabscope::topology {

using model::Fabric;
using model::NodeIndex;
using model::PortRef;

Matching::Matching(const Fabric& baseline, const Fabric& fabric)
    : baseline_(baseline),
      nodes_(baseline.nodes.size()),
      taken_(fabric.nodes.size()),
      by_place_(baseline.nodes.size()) {
  pair_by_guid(fabric);
  pair_by_name(fabric, lower_case);
  pair_by_name(fabric, without_domains);
  // A switch that is known by its place in the first pass places its adapters in the second.
  pair_by_place(fabric);
  pair_by_place(fabric);
  for (const PortRef port : baseline.ports()) {
    if (const auto at = now(port); at && baseline[port].peer) back_.emplace_back(*at, port);
  }
  std::ranges::sort(back_);
}

void Matching::pair(NodeIndex was, NodeIndex now) {
  nodes_[was] = now;
  taken_[now] = true;
}

void Matching::pair_by_guid(const Fabric& fabric) {
  for (const PortRef port : fabric.ports()) {
    if (fabric[port].guid) by_port_guid_.emplace(fabric[port].guid, port);
  }
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    if (const auto same = fabric.find(baseline_.nodes[node].guid)) pair(node, *same);
    for (const model::Port& port : baseline_.nodes[node].ports) {
      if (const auto same = by_port_guid_.find(port.guid); same != by_port_guid_.end())
        pair(node, same->second.node);
    }
  }
}

void Matching::pair_by_name(const Fabric& fabric, std::string (*spelling)(std::string_view)) {
  std::unordered_map<std::string, NodeIndex> strangers;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (is_new(node)) strangers.emplace(spelling(fabric.nodes[node].name), node);
  }
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    const auto namesake =
        is_gone(node) ? strangers.find(spelling(baseline_.nodes[node].name)) : strangers.end();
    if (namesake != strangers.end() && is_new(namesake->second)) pair(node, namesake->second);
  }
}

void Matching::pair_by_place(const Fabric& fabric) {
  for (const PortRef port : baseline_.ports()) {
    const auto& anchor = baseline_[port].peer;
    const auto socket = is_gone(port.node) && anchor ? now(*anchor) : std::nullopt;
    const auto occupant = socket && fabric.has(*socket) ? fabric[*socket].peer : std::nullopt;
    if (!occupant || !is_new(occupant->node) || occupant->number != port.number) continue;
    const model::Node& before = baseline_.nodes[port.node];
    const model::Node& after = fabric.nodes[occupant->node];
    const bool another_host =
        before.host && after.host && plain_host_name(*before.host) != plain_host_name(*after.host);
    // A plan knows too little of a node that is not there to say what it is.
    if (another_host || (before.type != after.type && before.guid)) continue;
    pair(port.node, occupant->node);
    by_place_[port.node] = true;
  }
}

std::optional<PortRef> Matching::now(PortRef was) const {
  if (const auto same = by_port_guid_.find(baseline_[was].guid); same != by_port_guid_.end())
    return same->second;
  const auto& node = nodes_[was.node];
  return node ? std::optional(PortRef{*node, was.number}) : std::nullopt;
}

std::optional<PortRef> Matching::was(PortRef now) const {
  const auto found = std::ranges::lower_bound(back_, now, {}, &std::pair<PortRef, PortRef>::first);
  return found != back_.end() && found->first == now ? std::optional(found->second) : std::nullopt;
}

std::size_t drop_unseen_cables(Fabric& baseline, const Fabric& fabric) {
  std::vector<PortRef> unseen = baseline.cables();
  const Matching matching(baseline, fabric);
  const auto is_seen = [&](PortRef was) {
    const auto now = matching.now(was);
    if (!now || !fabric.has(*now)) return false;
    const model::Port& port = fabric[*now];
    return port.peer || (port.state != model::PortState::unknown && !port.has_link());
  };
  std::erase_if(unseen,
                [&](PortRef was) { return is_seen(was) || is_seen(baseline[was].peer.value_or(was)); });
  for (const PortRef was : unseen) {
    baseline[baseline[was].peer.value_or(was)].peer.reset();
    baseline[was].peer.reset();
  }
  return unseen.size();
}

}  // namespace fabscope::topology
