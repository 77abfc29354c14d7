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

void TrafficPaths::add_port(TrafficPath::End& end, model::PortIndex port) const {
  const auto& fabric = context_.evidence.fabric;
  const auto node = std::as_const(context_.inventory)[port.device].node;
  if (!fabric || !node || !fabric->has({*node, port.number}) || !(*fabric)[{*node, port.number}].peer) return;
  end.ports.push_back({*node, port.number});
  end.places.insert(port);
}

void TrafficPaths::add_ports(TrafficPath::End& end, model::HostIndex host, std::string_view adapter) const {
  const model::Inventory& inventory = context_.inventory;
  for (const model::DeviceIndex device : inventory.hosts()[host].devices) {
    if (!inventory[device].name.ends_with(adapter) && inventory[device].local_name != adapter) continue;
    for (const auto& [number, port] : inventory[device].ports) add_port(end, {device, number});
  }
}

TrafficPath::End TrafficPaths::end_at(Address address) const {
  TrafficPath::End end{context_.inventory.owner_of(address)};
  end.places = end.owner.ports;
  for (const model::PortIndex port : end.owner.ports) add_port(end, port);
  if (end.ports.empty() && end.owner.host && !address.is_lid()) add_ports(end, *end.owner.host, "");
  return end;
}

TrafficPath::End TrafficPaths::end_on(model::HostIndex host, std::string_view adapter) const {
  TrafficPath::End end{{host}};
  add_ports(end, host, adapter);
  if (end.ports.empty()) add_ports(end, host, "");
  return end;
}

TrafficPath TrafficPaths::across(TrafficPath::End from, TrafficPath::End to, bool was_rerouted) const {
  TrafficPath path{std::move(from), std::move(to)};
  if (!context_.evidence.fabric || path.from.ports.empty() || path.to.ports.empty()) return path;
  topology::Reach reach =
      topology::reach_between(*context_.evidence.fabric, path.from.ports, path.to.ports, was_rerouted);
  path.ports = std::move(reach.ports);
  path.is_exact = reach.is_exact && path.from.ports.size() == 1 && path.to.ports.size() == 1;
  for (const model::PortRef port : path.ports)
    path.places.insert({context_.inventory.of_fabric[port.node], port.number});
  return path;
}

const TrafficPath& TrafficPaths::between(Address src, Address dst, bool was_rerouted) {
  const auto [entry, is_new] = paths_.try_emplace({src, dst, was_rerouted});
  if (is_new) entry->second = across(end_at(src), end_at(dst), was_rerouted);
  return entry->second;
}

}  // namespace fabscope::verdict
