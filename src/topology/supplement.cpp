#include "topology/supplement.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::PortRef;

void add_counters(Fabric& whole, PortRef port, const model::PortCounters& given) {
  if (given.empty()) return;
  const model::PortCounters& latest = whole.latest.at(port);
  const model::PortCounters& earlier = whole.earlier.at(port);
  // A file without a date has the time zero, and cannot be one of two sweeps.
  const bool are_dated = given.at != Time() && latest.at != Time();
  if (latest.empty()) {
    whole.latest.add(port) = given;
  } else if (are_dated && given.at > latest.at) {
    if (earlier.empty()) whole.earlier.add(port) = latest;
    whole.latest.add(port) = given;
  } else if (are_dated && given.at < (earlier.empty() ? latest : earlier).at) {
    whole.earlier.add(port) = given;
  }
}

void add_details(Fabric& whole, PortRef now, const Fabric& part, PortRef was) {
  model::Port& port = whole[now];
  const model::Port& given = part[was];
  if (!port.cable) port.cable = given.cable;
  if (port.fec == model::FecMode{}) port.fec = given.fec;
  if (port.label.empty() && !given.has_made_up_number) port.label = given.label;
  if (port.state == model::PortState::unknown && port.has_link() == given.has_link())
    port.state = given.state;
  if (whole.latest.at(now).empty() && !part.latest.at(was).empty())
    whole.subnets[port.subnet].merged.try_emplace(
        model::Subnet::Field::counters, part.subnets[given.subnet].source_of(model::Subnet::Field::counters));
  add_counters(whole, now, part.earlier.at(was));
  add_counters(whole, now, part.latest.at(was));
  const auto physical = part.physical.find(was);
  if (physical == part.physical.end()) return;
  const auto [known, is_new] = whole.physical.try_emplace(now, physical->second);
  if (!is_new) known->second.fill_from(physical->second);
}

}  // namespace

std::size_t supplement(Fabric& whole, const Fabric& part) {
  std::unordered_map<Guid, PortRef> by_port_guid;
  for (const PortRef port : whole.ports()) {
    if (whole[port].guid && !whole.nodes[port.node].is_switch()) by_port_guid.emplace(whole[port].guid, port);
  }
  const auto find = [&](PortRef was) -> std::optional<PortRef> {
    if (const auto same = by_port_guid.find(part[was].guid); same != by_port_guid.end()) return same->second;
    const auto node = whole.find(part.nodes[was.node].guid);
    return node && whole.has({*node, was.number}) ? std::optional(PortRef{*node, was.number}) : std::nullopt;
  };
  std::size_t strays = 0;
  for (const PortRef was : part.ports()) {
    if (const auto now = find(was)) {
      add_details(whole, *now, part, was);
    } else if (!part.latest.at(was).empty() || part.physical.contains(was)) {
      ++strays;
    }
  }
  return strays;
}

}  // namespace fabscope::topology
