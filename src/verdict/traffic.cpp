#include "verdict/traffic.h"

#include "topology/paths/reach.h"

namespace fabscope::verdict {

std::vector<Traffic> traffic_of(const Symptom& symptom) {
  std::vector<Traffic> all;
  for (const model::Flow* flow : symptom.flows) {
    Traffic& traffic =
        all.emplace_back(Traffic{flow->src, flow->dst, {flow->first_seen, flow->last_seen}, flow});
    const model::Losses& requests = flow->sequence.lost;
    const model::Losses& replies = flow->sequence.lost_replies;
    // A time-out does not say whether the request or its answer was lost.
    if (symptom.fault != Fault::packet_loss || requests.unplaced || replies.unplaced) continue;
    traffic.goes_there = requests.total() || !replies.total();
    traffic.comes_back = replies.total() || !requests.total();
  }
  if (all.empty() && symptom.period && !symptom.addresses.empty())
    all.push_back({symptom.addresses.front(), symptom.addresses.back(), *symptom.period});
  return all;
}

TrafficPath::End TrafficPaths::end_at(Address address) const {
  const model::Inventory& inventory = context_.inventory;
  const auto& fabric = context_.evidence.fabric;
  TrafficPath::End end{inventory.owner_of(address)};
  end.places = end.owner.ports;
  const auto add = [&](model::PortIndex port) {
    const auto node = inventory[port.device].node;
    if (!fabric || !node || !fabric->has({*node, port.number}) || !(*fabric)[{*node, port.number}].peer)
      return;
    end.ports.push_back({*node, port.number});
    end.places.insert(port);
  };
  std::ranges::for_each(end.owner.ports, add);
  if (!end.ports.empty() || !end.owner.host || address.is_lid()) return end;
  for (const model::DeviceIndex device : inventory.hosts()[*end.owner.host].devices) {
    for (const auto& [number, port] : inventory[device].ports) add({device, number});
  }
  return end;
}

const TrafficPath& TrafficPaths::between(Address src, Address dst, bool was_rerouted) {
  const auto [entry, is_new] = paths_.try_emplace({src, dst, was_rerouted});
  TrafficPath& path = entry->second;
  if (!is_new) return path;
  path = {end_at(src), end_at(dst)};
  if (!context_.evidence.fabric || path.from.ports.empty() || path.to.ports.empty()) return path;
  topology::Reach reach =
      topology::reach_between(*context_.evidence.fabric, path.from.ports, path.to.ports, was_rerouted);
  path.ports = std::move(reach.ports);
  path.is_exact = reach.is_exact && path.from.ports.size() == 1 && path.to.ports.size() == 1;
  for (const model::PortRef port : path.ports)
    path.places.insert({context_.inventory.of_fabric[port.node], port.number});
  return path;
}

}  // namespace fabscope::verdict
